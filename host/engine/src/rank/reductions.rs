//! The calls of `collectives` that combine data.

use std::rc::Rc;

use wasmpi_marshal::{Buffer, Representation};

use super::collectives::check_in_place;
use crate::collective::{Audience, Combiner, Header, Reduce, Scan};
use crate::communicator::Communicator;
use crate::datatypes::Region;
use crate::error::{Result, count, error, require};
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::Step;

/// What a reduction combines; `collectives.wit` describes the fields.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Operands {
    pub input: Option<i64>,
    pub output: i64,
    pub datatype: u32,
    pub operator: u32,
}

/// How many items of a result each rank gets.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Shares {
    Even(i64),
    Listed(Vec<i64>),
}

impl Operands {
    /// The input of `count` items, wherever it is.
    #[inline]
    pub(super) fn input(self, count: i64) -> Region {
        Region {
            address: self.input.unwrap_or(self.output),
            count,
            datatype: self.datatype,
        }
    }

    #[inline]
    pub(super) fn output(self, count: i64) -> Region {
        Region {
            address: self.output,
            count,
            datatype: self.datatype,
        }
    }
}

impl Rank {
    #[inline(always)]
    pub(super) fn combiner(
        &self,
        operands: Operands,
        communicator: &Communicator,
    ) -> Result<Combiner> {
        let datatype = self.datatypes.committed(operands.datatype)?;
        let memory = communicator.codec.memory();
        Combiner::new(operands.operator, operands.datatype, datatype, memory)
    }

    /// A reduction of so many `items`, of which the caller gets the first `taken`.
    #[inline(always)]
    fn check_reduce(
        &self,
        operands: Operands,
        communicator: &Communicator,
        audience: Audience,
        items: i64,
        taken: i64,
    ) -> Result<Reduce> {
        let only_receives = communicator.is_inter() && audience == Audience::Root(communicator.me);
        let in_place = operands.input.is_none() && !only_receives;
        let is_no_root = matches!(audience, Audience::Root(root) if root != communicator.me);
        check_in_place(in_place, !communicator.is_inter() && !is_no_root)?;
        Ok(Reduce {
            count: count(items)?,
            combiner: self.combiner(operands, communicator)?,
            input: self.buffer_if(!only_receives, operands.input(items))?,
            output: self.buffer(operands.output(taken))?,
            audience,
            first: 0,
            in_place,
            parts: None,
        })
    }

    #[inline(always)]
    fn launch_reduce(
        &mut self,
        communicator: Rc<Communicator>,
        header: Header,
        reduce: Reduce,
    ) -> Result<Step> {
        let header = header.combining(&reduce.combiner);
        self.launch_collective(communicator, header, reduce)
    }

    /// `collectives.reduce`
    pub fn reduce(
        &mut self,
        operands: Operands,
        count: i64,
        root: i32,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let (communicator, role) = self.rooted(communicator, root)?;
        let header = Header::new(Operation::Reduce, mode).rooted(role.root);
        let Some(root) = role.root else {
            return self.stand_by(communicator, header);
        };
        let (audience, taken) = (Audience::Root(root), if role.is_root { count } else { 0 });
        let reduce = self.check_reduce(operands, &communicator, audience, count, taken)?;
        self.launch_reduce(communicator, header, reduce)
    }

    /// `collectives.all-reduce`
    pub fn all_reduce(
        &mut self,
        operands: Operands,
        count: i64,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let communicator = self.communicators.get(communicator)?.clone();
        let reduce =
            self.check_reduce(operands, &communicator, Audience::Everyone, count, count)?;
        let header = Header::new(Operation::AllReduce, mode);
        self.launch_reduce(communicator, header, reduce)
    }

    /// `collectives.reduce-scatter`
    pub fn reduce_scatter(
        &mut self,
        operands: Operands,
        shares: Shares,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let communicator = self.communicators.get(communicator)?.clone();
        let (rank, size) = (communicator.rank() as usize, communicator.own.len());
        let (total, first, taken) = match &shares {
            &Shares::Even(each) => {
                let before =
                    |ranks: usize| count(each).map(|each| u128::from(each) * ranks as u128);
                (before(size)?, before(rank)?, each)
            }
            Shares::Listed(counts) => {
                require!(
                    counts.len() == size,
                    ARG,
                    "{} counts are listed for {size} ranks",
                    counts.len()
                );
                let wide = |&each: &i64| count(each).map(u128::from);
                let sum = |counts: &[i64]| counts.iter().map(wide).sum::<Result<u128>>();
                (sum(counts)?, sum(&counts[..rank])?, counts[rank])
            }
        };
        let total = i64::try_from(total)
            .map_err(|_| error!(COUNT, "the counts add up to {total}, which is too many"))?;
        let mut reduce =
            self.check_reduce(operands, &communicator, Audience::Parts, total, taken)?;
        reduce.first = first as u64;
        let counts = (0..size).map(|rank| match &shares {
            Shares::Even(each) => *each as u64,
            Shares::Listed(counts) => counts[rank] as u64,
        });
        let bytes = reduce.count * communicator.codec.agreed_size(reduce.output.datatype());
        reduce.parts = Reduce::parts(&communicator, bytes, counts);
        let header = Header::new(Operation::ReduceScatter, mode);
        self.launch_reduce(communicator, header, reduce)
    }

    /// `collectives.scan`
    pub fn scan(
        &mut self,
        operands: Operands,
        count: i64,
        inclusive: bool,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let communicator = self.intracommunicator(communicator)?;
        let has_output = inclusive || communicator.me > 0;
        let scan = Scan {
            input: self.buffer(operands.input(count))?,
            output: (self.buffer_if(has_output, operands.output(count))?)
                .unwrap_or_else(Buffer::empty),
            combiner: self.combiner(operands, &communicator)?,
            in_place: operands.input.is_none(),
            inclusive,
        };
        let operation = match inclusive {
            true => Operation::Scan,
            false => Operation::ExclusiveScan,
        };
        let header = Header::new(operation, mode).combining(&scan.combiner);
        self.launch_collective(communicator, header, scan)
    }

    /// `collectives.reduce-local`
    pub fn reduce_local(&mut self, address: i64, inout: Region, operator: u32) -> Result<()> {
        let input = self.buffer(Region { address, ..inout })?;
        let target = self.buffer(inout)?;
        let (datatype, memory) = (target.datatype(), Representation::WASM32);
        let combiner = Combiner::new(operator, inout.datatype, datatype, memory)?;
        let Combiner::Predefined(reduction, _) = combiner else {
            return Err(error!(
                OP,
                "operator {operator:#x} is the guest's own, so the guest applies it"
            ));
        };
        reduction.fold(&[input.source(), target.source()], &target);
        Ok(())
    }
}
