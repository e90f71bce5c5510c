//! Lets the other ranks of a simulated job run while one spins on memory that they write.
//!
//! A rank gives up its turn only in a call, and a call in every loop would slow the loops that
//! compute. So it goes only into those that store and call nothing, and whose every round reads
//! the same addresses. A compiler has moved such loads out of any loop that does not wait.

use rustc_hash::FxHashSet;
use wasm_encoder::{BlockType, InstructionSink, ValType};
use wasmparser::{BinaryReaderError, FunctionBody, Operator};

use super::add_local;
use super::counting::Counter;
use super::polling::has_effect;
use super::stubs::hand_over;
use crate::job::ImportKind;

/// About a microsecond's worth.
const ROUNDS_IN_A_TURN: i64 = 2048;

/// Rewrites one function.
pub(super) struct SpinLoops {
    /// Where they start in the original.
    offsets: FxHashSet<usize>,
    /// The local that counts their rounds.
    rounds: u32,
    /// The global that counts operations, and the import that takes its count.
    counter: u32,
    advance: u32,
}

/// An innermost loop, as far as it has been read.
#[derive(Default)]
struct Candidate {
    start: usize,
    /// How many blocks are open in it.
    depth: u32,
    set: FxHashSet<u32>,
    /// The locals that it has read before it set them.
    carried: FxHashSet<u32>,
    /// The locals that are the address of a load.
    addresses: FxHashSet<u32>,
    has_computed_address: bool,
    loads: bool,
}

impl Candidate {
    fn is_spinning(&self) -> bool {
        let has_state = !self.carried.is_disjoint(&self.set);
        let moves = self.has_computed_address || !self.addresses.is_disjoint(&self.set);
        !has_state || self.loads && !moves
    }
}

impl SpinLoops {
    pub(super) fn find(
        body: &FunctionBody<'_>,
        (counter, advance): (u32, u32),
        parameters: &[ValType],
        locals: &mut Vec<(u32, ValType)>,
    ) -> Result<Option<Self>, BinaryReaderError> {
        use Operator::*;
        let (mut offsets, mut candidate, mut previous) = (FxHashSet::default(), None, Nop);
        for operator in body.get_operators_reader()?.into_iter_with_offsets() {
            let (operator, start) = operator?;
            match (&operator, &mut candidate) {
                (Loop { .. }, _) => {
                    candidate = Some(Candidate {
                        start,
                        ..Candidate::default()
                    })
                }
                (_, None) => {}
                _ if has_effect(&operator) => candidate = None,
                (Block { .. } | If { .. } | TryTable { .. }, Some(open)) => open.depth += 1,
                (End, Some(open)) if open.depth > 0 => open.depth -= 1,
                (End, _) => offsets
                    .extend((candidate.take().filter(Candidate::is_spinning)).map(|it| it.start)),
                (LocalGet { local_index }, Some(open)) if !open.set.contains(local_index) => {
                    open.carried.insert(*local_index);
                }
                (LocalSet { local_index } | LocalTee { local_index }, Some(open)) => {
                    open.set.insert(*local_index);
                }
                (_, Some(open)) if loads_scalar(&operator) => {
                    open.loads = true;
                    match previous {
                        LocalGet { local_index } => drop(open.addresses.insert(local_index)),
                        I32Const { .. } | I64Const { .. } => {}
                        _ => open.has_computed_address = true,
                    }
                }
                _ => {}
            }
            previous = operator;
        }
        Ok((!offsets.is_empty()).then(|| Self {
            offsets,
            rounds: add_local(parameters, locals),
            counter,
            advance,
        }))
    }

    pub(super) fn after(
        &self,
        offset: usize,
        counter: Option<&Counter>,
        code: &mut InstructionSink<'_>,
    ) {
        if !self.offsets.contains(&offset) {
            return;
        }
        code.local_get(self.rounds).i64_const(1).i64_add();
        code.local_tee(self.rounds).i64_const(ROUNDS_IN_A_TURN);
        code.i64_rem_u().i64_eqz().if_(BlockType::Empty);
        if let Some(counter) = counter {
            counter.flush(code);
        }
        hand_over(self.counter, ImportKind::Other, self.advance, code);
        code.end();
    }
}

fn loads_scalar(operator: &Operator<'_>) -> bool {
    use Operator::*;
    matches!(
        operator,
        I32Load { .. }
            | I32Load8S { .. }
            | I32Load8U { .. }
            | I32Load16S { .. }
            | I32Load16U { .. }
            | I64Load { .. }
            | I64Load8S { .. }
            | I64Load8U { .. }
            | I64Load16S { .. }
            | I64Load16U { .. }
            | I64Load32S { .. }
            | I64Load32U { .. }
            | F32Load { .. }
            | F64Load { .. }
    )
}
