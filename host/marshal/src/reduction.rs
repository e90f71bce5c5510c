//! The predefined reduction operators.

mod kernels;
mod overflow;
mod scalars;

use std::sync::LazyLock;

use crate::datatype::HANDLES;
use crate::memory::Kernel;
use crate::{Buffer, Cause, Datatype, Error, Representation, Source};

/// A predefined operator.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Hash)]
#[expect(missing_docs, reason = "`name` gives each one's name in MPI")]
pub enum Operator {
    Sum,
    Min,
    Max,
    Prod,
    BitAnd,
    BitOr,
    BitXor,
    LogicalAnd,
    LogicalOr,
    LogicalXor,
    MinLoc,
    MaxLoc,
    Replace,
    NoOp,
}

/// In the order of the enum.
const OPERATORS: [(Operator, u32, &str); 14] = [
    (Operator::Sum, 0x21, "MPI_SUM"),
    (Operator::Min, 0x22, "MPI_MIN"),
    (Operator::Max, 0x23, "MPI_MAX"),
    (Operator::Prod, 0x24, "MPI_PROD"),
    (Operator::BitAnd, 0x28, "MPI_BAND"),
    (Operator::BitOr, 0x29, "MPI_BOR"),
    (Operator::BitXor, 0x2a, "MPI_BXOR"),
    (Operator::LogicalAnd, 0x30, "MPI_LAND"),
    (Operator::LogicalOr, 0x31, "MPI_LOR"),
    (Operator::LogicalXor, 0x32, "MPI_LXOR"),
    (Operator::MinLoc, 0x38, "MPI_MINLOC"),
    (Operator::MaxLoc, 0x39, "MPI_MAXLOC"),
    (Operator::Replace, 0x3c, "MPI_REPLACE"),
    (Operator::NoOp, 0x3d, "MPI_NO_OP"),
];

impl Operator {
    /// The operator with this handle in the standard ABI.
    #[inline]
    pub fn predefined(abi_handle: u32) -> Option<Self> {
        OPERATORS
            .iter()
            .find(|known| known.1 == abi_handle)
            .map(|known| known.0)
    }

    /// Its handle in the standard ABI.
    pub fn handle(self) -> u32 {
        OPERATORS[self as usize].1
    }

    /// Its name in MPI.
    pub fn name(self) -> &'static str {
        OPERATORS[self as usize].2
    }
}

/// Kernels by type, then by the guest's width, byte order and operator.
type KernelTable = Vec<Option<Box<[[[Option<Kernel>; OPERATORS.len()]; 2]; 2]>>>;

static KERNELS: LazyLock<KernelTable> = LazyLock::new(|| {
    let row = |handle| {
        Datatype::predefined(handle, Representation::WASM32)?;
        let guests = [Representation::WASM32, Representation::WASM64];
        let selectors = [kernels::select::<false>, kernels::select::<true>];
        Some(Box::new(guests.map(|guest| {
            selectors.map(|select| OPERATORS.map(|(operator, ..)| select(operator, handle, guest)))
        })))
    };
    HANDLES.map(row).collect()
});

/// An operator, ready for one type of element in one byte order.
#[derive(Clone, Copy, Debug)]
pub struct Reduction(Action);

#[derive(Clone, Copy, Debug)]
enum Action {
    Combine(&'static Kernel),
    TakeFirst,
    TakeLast,
}

impl Reduction {
    /// For buffers in the byte order of `memory`. Unless the operator only picks an operand, the
    /// datatype must be made of one predefined type that the operator is defined for.
    #[inline]
    pub fn new(
        operator: Operator,
        datatype: &Datatype,
        memory: Representation,
    ) -> Result<Self, Error> {
        let kernel = || {
            let row =
                KERNELS.get(datatype.node().parts.unit?.wrapping_sub(HANDLES.start) as usize)?;
            let orders = &row.as_ref()?[usize::from(datatype.guest().has_wide_long())];
            orders[usize::from(memory.is_big_endian())][operator as usize].as_ref()
        };
        match kernel() {
            Some(kernel) => Ok(Self(Action::Combine(kernel))),
            None => Self::without_kernel(operator, datatype),
        }
    }

    fn without_kernel(operator: Operator, datatype: &Datatype) -> Result<Self, Error> {
        match operator {
            Operator::Replace => Ok(Self(Action::TakeLast)),
            _ if operator == Operator::NoOp || datatype.size() == 0 => Ok(Self(Action::TakeFirst)),
            _ => Err(Cause::Operator {
                operator: operator.name(),
                datatype: datatype.name(),
            }
            .into()),
        }
    }

    /// The packed stream may be cut for separate folds at any multiple of this many bytes.
    pub fn element_size(&self) -> usize {
        match self.0 {
            Action::Combine(kernel) => kernel.element_size,
            Action::TakeFirst | Action::TakeLast => 1,
        }
    }

    /// Sets `to` to the combination of the inputs from the left, as far as the shortest of them all
    /// goes. Any input may be `to` itself.
    #[inline]
    pub fn fold(&self, inputs: &[Source<'_>], to: &Buffer) {
        self.fold_at(inputs, to, 0);
    }

    /// As [`Self::fold`], from `offset` in the packed stream of `to`.
    #[inline]
    pub fn fold_at(&self, inputs: &[Source<'_>], to: &Buffer, offset: usize) {
        match (self.0, inputs) {
            (_, []) => {}
            (Action::Combine(kernel), [first, others @ ..]) if !others.is_empty() => {
                kernel.fold(*first, others, to, offset)
            }
            (Action::TakeLast, [.., taken]) | (_, [taken, ..]) => {
                to.write(
                    offset,
                    taken.slice(
                        0,
                        inputs.iter().map(Source::len).fold(usize::MAX, usize::min),
                    ),
                );
            }
        }
    }
}
