//! Lets the simulator tell a loop that only polls from one that also works.
//!
//! The first may skip its rounds, but not the second, however little it does in each. So a loop
//! that calls a test, a probe or a clock keeps a hash of the locals that one round hands to the next,
//! and forgets it at any other effect. If the hash comes round again, nothing can change until such
//! a call gives another answer.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use wasm_encoder::{InstructionSink, ValType};
use wasmparser::{BinaryReaderError, BlockType, FunctionBody, Operator, Parser, Payload};

use super::accesses::may_store;
use super::{Counted, add_local, function_names};

const POLLS: &[&str] = &[
    "MPI_Test",
    "MPI_Iprobe",
    "MPI_Improbe",
    "MPI_Request_get_status",
    "MPI_Win_test",
    "MPI_Parrived",
    "MPI_Wtime",
];
const CLOCKS_AND_YIELDS: &[&str] = &[
    "sched_yield",
    "omp_get_wtime",
    "clock",
    "clock_gettime",
    "__clock_gettime",
    "gettimeofday",
    "time",
    "std::__1::chrono::steady_clock::now()",
    "std::__1::chrono::system_clock::now()",
];
/// These bound the code that is added. A loop past them is run round by round.
const MOST_LOCALS: usize = 128;
const MOST_LOOPS: usize = 16;
const MULTIPLIER: i64 = 0x2545_f491_4f6c_dd1d;

/// The libraries' functions whose names start with one of [`POLLS`], and the [`CLOCKS_AND_YIELDS`].
pub(super) struct Polls(FxHashSet<u32>);

impl Polls {
    pub(super) fn of(module: &[u8]) -> Self {
        let is_poll = |name: &str| {
            // Fortran's entry points are like `wasmpi_mpi_test_`.
            let name = name
                .strip_prefix('P')
                .or(name.strip_prefix("wasmpi_"))
                .unwrap_or(name);
            let starts = |poll: &&str| {
                (name.get(..poll.len())).is_some_and(|start| start.eq_ignore_ascii_case(poll))
            };
            POLLS.iter().any(starts) || CLOCKS_AND_YIELDS.contains(&name)
        };
        let sections = Parser::new(0)
            .parse_all(module)
            .filter_map(|payload| match payload {
                Ok(Payload::CustomSection(section)) => Some(section),
                _ => None,
            });
        let names = sections.flat_map(|section| function_names(&section));
        let polls = names.filter(|naming| is_poll(naming.name));
        Self(polls.map(|naming| naming.index).collect())
    }
}

struct Loop {
    /// Where it starts and ends in the original.
    offsets: std::ops::Range<usize>,
    /// The locals that one round hands to the next.
    state: Vec<(u32, ValType)>,
    /// The local that has their hash at the start of its round, or 0.
    hash: u32,
    /// The local that has the flags of [`Counted`] for its round.
    flags: u32,
}

/// Rewrites one function.
pub(super) struct PollingLoops {
    loops: Vec<Loop>,
    /// The offsets of the calls that poll.
    polls: FxHashSet<usize>,
    counter: u32,
}

impl PollingLoops {
    pub(super) fn find(
        body: &FunctionBody<'_>,
        functions: &Polls,
        counter: u32,
        parameters: &[ValType],
        locals: &mut Vec<(u32, ValType)>,
    ) -> Result<Self, BinaryReaderError> {
        let (mut open, mut spans, mut last_poll) = (Vec::new(), Vec::new(), 0);
        let mut polls = FxHashSet::default();
        for operator in body.get_operators_reader()?.into_iter_with_offsets() {
            match operator? {
                (
                    Operator::Loop {
                        blockty: BlockType::Empty | BlockType::Type(_),
                    },
                    offset,
                ) => open.push(Some(offset)),
                (
                    Operator::Loop { .. }
                    | Operator::Block { .. }
                    | Operator::If { .. }
                    | Operator::TryTable { .. },
                    _,
                ) => open.push(None),
                (Operator::End, end) => {
                    let start = open.pop().flatten().filter(|&start| start < last_poll);
                    spans.extend(start.map(|start| start..end));
                }
                (Operator::Call { function_index }, offset)
                    if functions.0.contains(&function_index) =>
                {
                    last_poll = offset;
                    polls.insert(offset);
                }
                _ => {}
            }
        }
        let mut loops = Vec::new();
        for offsets in spans.into_iter().take(MOST_LOOPS) {
            let groups = parameters
                .iter()
                .map(|&kind| (1, kind))
                .chain(locals.iter().copied());
            let kinds = Vec::from_iter(
                groups.flat_map(|(count, kind)| std::iter::repeat_n(kind, count as usize)),
            );
            let carried = carried_locals(body, &offsets)?.into_iter();
            let state = Vec::from_iter(carried.map(|local| (local, kinds[local as usize])));
            if state.len() <= MOST_LOCALS && !state.iter().any(|(_, kind)| kind.is_reference()) {
                let [hash, flags] = [(); 2].map(|()| add_local(parameters, locals));
                loops.push(Loop {
                    offsets,
                    state,
                    hash,
                    flags,
                });
            }
        }
        Ok(Self {
            loops,
            polls,
            counter,
        })
    }

    pub(super) fn before(
        &self,
        operator: &Operator<'_>,
        offset: usize,
        code: &mut InstructionSink<'_>,
    ) {
        for watched in self
            .loops
            .iter()
            .filter(|watched| watched.offsets.contains(&offset))
        {
            if offset == watched.offsets.start
                || has_effect(operator) && !self.polls.contains(&offset)
            {
                code.i64_const(0).local_set(watched.hash);
            }
        }
    }

    pub(super) fn after(&self, offset: usize, code: &mut InstructionSink<'_>) {
        let Some(Loop {
            state, hash, flags, ..
        }) = self
            .loops
            .iter()
            .find(|watched| watched.offsets.start == offset)
        else {
            return;
        };
        code.global_get(self.counter);
        code.i64_const(Counted::REPEATED.cast_signed())
            .i64_const(Counted::REPEATED_AGAIN.cast_signed());
        code.local_get(*flags).i64_eqz().select().i64_const(0);
        code.local_get(*hash).i64_const(MULTIPLIER);
        for &(local, kind) in state {
            for lane in 0..=u8::from(kind == ValType::V128) {
                code.local_get(local);
                match kind {
                    ValType::I32 => code.i64_extend_i32_u(),
                    ValType::F32 => code.i32_reinterpret_f32().i64_extend_i32_u(),
                    ValType::F64 => code.i64_reinterpret_f64(),
                    ValType::V128 => code.i64x2_extract_lane(lane),
                    _ => &mut *code,
                };
                code.i64_xor()
                    .i64_const(MULTIPLIER)
                    .i64_mul()
                    .i64_const(29)
                    .i64_rotl();
            }
        }
        code.local_tee(*hash)
            .i64_eq()
            .select()
            .local_tee(*flags)
            .i64_or()
            .global_set(self.counter);
    }
}

/// The locals that a loop sets, and may read before it has set them in the same round.
fn carried_locals(
    body: &FunctionBody<'_>,
    offsets: &std::ops::Range<usize>,
) -> Result<Vec<u32>, BinaryReaderError> {
    use Operator::*;
    let (mut set, mut read_early) = (BTreeSet::new(), BTreeSet::new());
    // What is sure to have been set here, and which of that was set in each open block.
    let (mut sure, mut blocks) = (FxHashSet::default(), Vec::<Vec<u32>>::new());
    for operator in body.get_operators_reader()?.into_iter_with_offsets() {
        let (operator, offset) = operator?;
        match &operator {
            _ if !offsets.contains(&offset) => {}
            LocalGet { local_index } if !sure.contains(local_index) => {
                read_early.insert(*local_index);
            }
            LocalSet { local_index } | LocalTee { local_index } => {
                set.insert(*local_index);
                if let (true, Some(block)) = (sure.insert(*local_index), blocks.last_mut()) {
                    block.push(*local_index);
                }
            }
            Block { .. } | Loop { .. } | If { .. } | TryTable { .. } => blocks.push(Vec::new()),
            Else | End => {
                for local in blocks.pop().into_iter().flatten() {
                    sure.remove(&local);
                }
                blocks.extend(matches!(operator, Else).then(Vec::new));
            }
            _ => {}
        }
    }
    Ok(set.intersection(&read_early).copied().collect())
}

pub(super) fn has_effect(operator: &Operator<'_>) -> bool {
    use Operator::*;
    may_store(operator)
        || matches!(
            operator,
            Call { .. }
                | CallIndirect { .. }
                | CallRef { .. }
                | GlobalSet { .. }
                | MemoryGrow { .. }
                | TableSet { .. }
                | TableGrow { .. }
                | TableFill { .. }
                | TableCopy { .. }
                | TableInit { .. }
        )
}
