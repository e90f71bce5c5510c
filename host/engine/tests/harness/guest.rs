//! A stand-in for a guest and its SDK, whose buffers hold 64-bit words.

use std::future::poll_fn;
use std::task::Poll;

use wasmpi_engine::{Manner, Node, Progress, Rank, Region, Result, Status, Step, Upcall};
use wasmpi_marshal::{LinearMemory, Memory};

pub const WORLD: u32 = 0x101;
pub const UINT64: u32 = 0x259;
pub const DOUBLE: u32 = 0x214;
pub const SUM: u32 = 0x21;
/// The guest's own operator, [`compose`], which does not commute.
pub const COMPOSE: u32 = 0x1000;
pub const ANY_SOURCE: i32 = -1;
pub const ANY_TAG: i32 = -2;
pub const PROC_NULL: i32 = -3;
pub const ROOT: i32 = -4;

/// Composes two maps `x -> a * x + b`, each held as two halves of a word.
pub fn compose(first: u64, second: u64) -> u64 {
    let ((a, b), (c, d)) = (
        ((first >> 32) as u32 | 1, first as u32),
        ((second >> 32) as u32 | 1, second as u32),
    );
    u64::from(a.wrapping_mul(c)) << 32 | u64::from(b.wrapping_mul(c).wrapping_add(d))
}

/// A linear memory, which only its own rank writes if it is a component's.
#[allow(unsafe_code)]
pub(super) fn linear_memory(bytes: usize, is_component: bool) -> Memory {
    let base = std::ptr::NonNull::from(vec![0_u8; bytes].leak()).cast();
    // SAFETY: the bytes are never freed, and no reference to them is kept.
    let memory = unsafe {
        let memory = LinearMemory::new(base, bytes);
        if is_component {
            memory
        } else {
            memory.writable_by_peers()
        }
    };
    Memory::guest(Box::leak(Box::new(memory)))
}

/// Lets the other ranks run.
pub async fn end_turn() {
    let mut has_waited = false;
    poll_fn(|_| match std::mem::replace(&mut has_waited, true) {
        true => Poll::Ready(()),
        false => Poll::Pending,
    })
    .await
}

pub struct Guest {
    pub mpi: Rank,
    pub rank: u32,
    pub size: u32,
    pub session: u32,
    pub node: &'static Node,
}

impl Guest {
    pub fn new(node: &'static Node, rank: u32, memory: Memory) -> Self {
        let mut mpi = Rank::new(node, rank);
        mpi.bind_memory(memory);
        let session = mpi.open_world().unwrap();
        Self {
            mpi,
            rank,
            size: node.placement().world_size(),
            session,
            node,
        }
    }

    /// A new buffer that holds these words.
    pub fn words(&mut self, words: &[u64]) -> Region {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let size = bytes.len() as u64;
        Region {
            address: self.mpi.stage(bytes, size).unwrap(),
            count: words.len() as i64,
            datatype: UINT64,
        }
    }

    pub fn zeros(&mut self, count: usize) -> Region {
        self.words(&vec![0; count])
    }

    pub fn read(&mut self, region: Region) -> Vec<u64> {
        let bytes = self
            .mpi
            .read_staged(region.address, region.count as u64 * 8)
            .unwrap();
        bytes
            .as_chunks()
            .0
            .iter()
            .map(|word| u64::from_le_bytes(*word))
            .collect()
    }

    pub fn write(&mut self, region: Region, words: &[u64]) {
        self.mpi
            .write_staged(
                region.address,
                &words
                    .iter()
                    .flat_map(|word| word.to_le_bytes())
                    .collect::<Vec<_>>(),
            )
            .unwrap();
    }

    /// Makes a call and follows it to its result, serving upcalls.
    pub async fn try_call(&mut self, call: impl FnOnce(&mut Rank) -> Result<Step>) -> Progress {
        let mut step = call(&mut self.mpi);
        loop {
            let mut first = Some(step);
            let progress = poll_fn(|context| {
                let progress = self.mpi.conclude(first.take().unwrap_or(Ok(Step::Resume)));
                if progress.is_none() {
                    self.mpi.park(context.waker());
                }
                progress.map_or(Poll::Pending, Poll::Ready)
            })
            .await;
            if !progress.is_upcall() {
                return progress;
            }
            self.serve_upcalls();
            step = if progress.value() == 0 {
                Ok(Step::Resume)
            } else {
                self.mpi.complete(progress.value(), Manner::Wait)
            };
        }
    }

    /// As [`Self::try_call`], for a call that must succeed: its request, or what it made.
    pub async fn call(&mut self, call: impl FnOnce(&mut Rank) -> Result<Step>) -> u32 {
        let progress = self.try_call(call).await;
        assert_eq!(
            progress.error(),
            0,
            "rank {}: {}",
            self.rank,
            self.mpi.last_error()
        );
        progress.value()
    }

    pub async fn wait(&mut self, request: u32) -> Status {
        self.call(|mpi| mpi.complete(request, Manner::Wait)).await;
        self.mpi.last_status()
    }

    fn serve_upcalls(&mut self) {
        while let Some(upcall) = self.mpi.next_upcall() {
            let mut answer = 0;
            match upcall {
                Upcall::Allocate { size, .. } => answer = self.mpi.stage(Vec::new(), size).unwrap(),
                Upcall::Release { address } => self.mpi.release_staged(address).unwrap(),
                Upcall::Apply {
                    input,
                    inout,
                    count,
                    datatype,
                    ..
                } => {
                    let [input, inout] = [input, inout].map(|address| Region {
                        address,
                        count,
                        datatype,
                    });
                    let composed: Vec<u64> = self
                        .read(input)
                        .into_iter()
                        .zip(self.read(inout))
                        .map(|(first, second)| compose(first, second))
                        .collect();
                    self.write(inout, &composed);
                }
                Upcall::Deliver { .. } => unreachable!("no test here has an `each` sink"),
            }
            self.mpi.answer_upcall(answer).unwrap();
        }
    }
}
