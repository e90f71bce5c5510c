//! The steps, and the data that they send.

use std::{hint::black_box, ops::Range};

use wasmpi_sdk::{
    Communicator, RequestSet, Result,
    op::{Max, Sum},
};

const LINE: usize = 64 / size_of::<f64>();
const PAGE: usize = 4096;
const RANK_RANGE: f64 = 16384.0;
const IN_FLIGHT: usize = 64;

pub(crate) type Step = fn(&mut Bench) -> Result<()>;

/// A case's step, and how many operations are in it.
pub(crate) fn find(name: &str) -> Option<(Step, usize)> {
    Some(match name {
        "pingpong" => (pingpong, 2),
        "message_rate" => (message_rate, IN_FLIGHT),
        "bcast" => (bcast, 1),
        "allreduce" => (allreduce, 1),
        _ => return None,
    })
}

/// What tells one step's data from another's, and whether all of it was right.
struct Pattern {
    rank: usize,
    stamp: u32,
    checking: bool,
    wrong: bool,
}

impl Pattern {
    fn without_rank(&self, index: usize) -> f64 {
        match index % LINE {
            0 => -RANK_RANGE * f64::from(self.stamp),
            _ => RANK_RANGE * index as f64,
        }
    }

    fn fill(&self, buffer: &mut [f64]) {
        for (index, word) in buffer.iter_mut().enumerate() {
            *word = self.without_rank(index) + self.rank as f64;
        }
    }

    fn rewrite(&self, buffer: &mut [f64]) {
        let value = self.without_rank(0) + self.rank as f64;
        buffer
            .iter_mut()
            .step_by(LINE)
            .for_each(|word| *word = value);
    }

    /// Reads what should be the sum of the buffers of `sources`.
    fn received(&mut self, got: &[f64], sources: Range<usize>) {
        black_box(
            got.iter()
                .step_by(LINE)
                .fold(0, |mix, word| mix ^ word.to_bits()),
        );
        if self.checking {
            let (terms, ranks) = (sources.len() as f64, sources.sum::<usize>() as f64);
            let expected = (0..got.len()).map(|index| terms * self.without_rank(index) + ranks);
            self.wrong |= !expected.eq(got.iter().copied());
        }
    }
}

pub(crate) struct Bench<'a> {
    pub(crate) world: &'a Communicator,
    pattern: Pattern,
    root: usize,
    out: &'static mut [f64],
    into: &'static mut [f64],
    /// A pending operation owns its buffer, so each message of a burst has its own.
    messages: Vec<Vec<f64>>,
}

/// Aligned as the C guest's buffers are.
fn page_aligned(count: usize) -> &'static mut [f64] {
    let spare = vec![0.0; count + PAGE / size_of::<f64>()].leak();
    let start = spare.as_ptr().align_offset(PAGE);
    &mut spare[start..][..count]
}

impl<'a> Bench<'a> {
    pub(crate) fn new(world: &'a Communicator, bytes: usize) -> Self {
        let count = (bytes / size_of::<f64>()).max(1);
        let pattern = Pattern {
            rank: world.rank(),
            stamp: 0,
            checking: false,
            wrong: false,
        };
        let (out, into) = (page_aligned(count), page_aligned(count));
        pattern.fill(out);
        let messages = vec![out.to_vec(); IN_FLIGHT];
        Self {
            world,
            pattern,
            root: 0,
            out,
            into,
            messages,
        }
    }

    pub(crate) fn run(&mut self, step: Step) -> Result<()> {
        self.pattern.stamp += 1;
        self.root = if self.root + 1 < self.world.size() {
            self.root + 1
        } else {
            0
        };
        step(self)
    }

    /// Runs one more step, and tells whether every element that arrived anywhere was right.
    pub(crate) fn check(&mut self, step: Step) -> Result<bool> {
        self.into.fill(f64::NAN);
        if self.pattern.rank != 0 {
            self.messages
                .iter_mut()
                .for_each(|message| message.fill(f64::NAN));
        }
        self.pattern.checking = true;
        self.run(step)?;
        Ok(self
            .world
            .all_reduce_value(i32::from(self.pattern.wrong), Max)?
            == 0)
    }
}

fn pingpong(bench: &mut Bench) -> Result<()> {
    let other = 1 - bench.pattern.rank;
    bench.pattern.rewrite(bench.out);
    if other == 1 {
        bench.world.send(&*bench.out, other, 0)?;
    }
    bench.world.receive(&mut *bench.into, other, 0)?;
    if other == 0 {
        bench.world.send(&*bench.out, other, 0)?;
    }
    bench.pattern.received(bench.into, other..other + 1);
    Ok(())
}

fn message_rate(bench: &mut Bench) -> Result<()> {
    let nonblocking = bench.world.nonblocking();
    if bench.pattern.rank == 0 {
        let mut sends = RequestSet::with_capacity(IN_FLIGHT);
        for mut message in bench.messages.drain(..) {
            bench.pattern.rewrite(&mut message);
            sends.push(nonblocking.send(message, 1, 0)?);
        }
        for (_, sent) in sends.wait_all() {
            bench.messages.push(sent?.0);
        }
        bench.world.receive(&mut [0.0_f64; 0], 1, 1)?;
    } else {
        let mut receives = RequestSet::with_capacity(IN_FLIGHT);
        for message in bench.messages.drain(..) {
            receives.push(nonblocking.receive(message, 0, 0)?);
        }
        for (_, received) in receives.wait_all() {
            bench.messages.push(received?.0);
        }
        bench.world.send(&[0.0_f64; 0], 0, 1)?;
        for message in &bench.messages {
            bench.pattern.received(message, 0..1);
        }
    }
    Ok(())
}

fn bcast(bench: &mut Bench) -> Result<()> {
    let root = bench.root;
    if bench.pattern.rank == root {
        bench.pattern.rewrite(bench.out);
        bench.world.broadcast(&mut *bench.out, root)?;
    } else {
        bench.world.broadcast(&mut *bench.into, root)?;
        bench.pattern.received(bench.into, root..root + 1);
    }
    Ok(())
}

fn allreduce(bench: &mut Bench) -> Result<()> {
    bench.pattern.rewrite(bench.out);
    bench.world.all_reduce(&*bench.out, &mut *bench.into, Sum)?;
    bench.pattern.received(bench.into, 0..bench.world.size());
    Ok(())
}
