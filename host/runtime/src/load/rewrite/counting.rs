//! Counts the operations that a simulated guest executes.
//!
//! Each basic block adds its cost to a local, which stays in a register and joins a global only
//! where control can leave the function. Nothing is checked: Wasmtime's fuel, which is, slows loops
//! several times over.

use wasm_encoder::InstructionSink;
use wasmparser::Operator;
use wasmtime::OperatorCost;

/// A division or a square root takes about as long as so many additions.
const SLOW_OPERATION: u8 = 16;
/// A copy or a fill moves 2 to the power of this bytes in the time of an operation.
const BYTES_SHIFT: i64 = 1;

/// What a guest has done since its last import.
#[derive(Clone, Copy)]
pub(crate) struct Counted(pub(crate) u64);

impl Counted {
    pub(super) const REPEATED: u64 = 1 << 63;
    pub(super) const REPEATED_AGAIN: u64 = Self::REPEATED | Self::REPEATED >> 1;

    pub(crate) fn operations(self) -> u64 {
        self.0 & !Self::REPEATED_AGAIN
    }

    /// Whether a loop that polls has come round to just the state that it had the last time.
    pub(crate) fn is_repeated(self) -> bool {
        self.0 & Self::REPEATED != 0
    }

    /// Whether it has, and had not the round before.
    pub(crate) fn is_first_repeat(self) -> bool {
        self.0 & Self::REPEATED_AGAIN == Self::REPEATED
    }
}

/// Rewrites one function.
pub(super) struct Counter {
    global: u32,
    local: u32,
    /// The cost of the block so far.
    pending: i64,
    /// How many labels are open. A branch to the next one out returns.
    depth: u32,
}

impl Counter {
    pub(super) fn new(global: u32, local: u32) -> Self {
        Self {
            global,
            local,
            pending: 0,
            depth: 0,
        }
    }

    pub(super) fn before(&mut self, operator: &Operator<'_>, code: &mut InstructionSink<'_>) {
        use Operator::*;
        self.pending += i64::from(cost(operator));
        let depth = self.depth;
        let may_leave = match operator {
            Br { relative_depth }
            | BrIf { relative_depth }
            | BrOnNull { relative_depth }
            | BrOnNonNull { relative_depth } => *relative_depth == depth,
            BrTable { targets } => {
                targets.default() == depth
                    || targets.targets().flatten().any(|target| target == depth)
            }
            Block { .. } | TryTable { .. } => {
                self.depth += 1;
                return;
            }
            Loop { .. } | If { .. } => {
                self.depth += 1;
                false
            }
            Else => false,
            End => {
                self.depth = depth.saturating_sub(1);
                depth == 0
            }
            Call { .. }
            | CallIndirect { .. }
            | CallRef { .. }
            | Return
            | ReturnCall { .. }
            | ReturnCallIndirect { .. }
            | ReturnCallRef { .. }
            | Throw { .. }
            | ThrowRef => true,
            _ => return,
        };
        if self.pending > 0 {
            code.local_get(self.local)
                .i64_const(std::mem::take(&mut self.pending));
            code.i64_add().local_set(self.local);
        }
        if may_leave {
            self.flush(code);
        }
    }

    /// Moves the count from the local to the global.
    pub(super) fn flush(&self, code: &mut InstructionSink<'_>) {
        code.global_get(self.global).local_get(self.local);
        code.i64_add().global_set(self.global);
        code.i64_const(0).local_set(self.local);
    }

    /// Follows a copy or a fill, whose bytes are in the local `length`.
    pub(super) fn after_bulk(&self, length: u32, code: &mut InstructionSink<'_>) {
        code.local_get(length)
            .i64_extend_i32_u()
            .i64_const(BYTES_SHIFT)
            .i64_shr_u();
        code.local_get(self.local).i64_add().local_set(self.local);
    }
}

/// Defines the costs that are not 1, for our own counting and for Wasmtime's.
macro_rules! costs {
    ($($($operator:ident)|* => $cost:expr,)*) => {
        fn cost(operator: &Operator<'_>) -> u8 {
            match operator {
                $($(Operator::$operator { .. })|* => $cost,)*
                _ => 1,
            }
        }

        /// A component is not rewritten, and so is counted in fuel.
        pub(crate) fn fuel_costs() -> OperatorCost {
            OperatorCost { $($($operator: $cost,)*)* ..OperatorCost::new() }
        }
    };
}

costs! {
    // These become no machine instruction of their own.
    LocalGet | LocalSet | LocalTee | I32Const | I64Const | F32Const | F64Const | V128Const
        | I32WrapI64 | I64ExtendI32U | Block | Loop | TryTable | End | Nop | Drop => 0,
    I32DivS | I32DivU | I32RemS | I32RemU | I64DivS | I64DivU | I64RemS | I64RemU
        | F32Div | F64Div | F32Sqrt | F64Sqrt
        | F32x4Div | F64x2Div | F32x4Sqrt | F64x2Sqrt => SLOW_OPERATION,
}
