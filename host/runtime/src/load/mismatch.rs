//! Names both functions and their types when a call traps for its type.

use wasmparser::{BinaryReader, Operator, OperatorsReader};
use wasmtime::{Error, Trap, WasmBacktrace};

use super::functions::Functions;
use super::layout::Layout;
use super::rewrite::Origins;
use super::symbols::function_name;
use crate::job::Cause;

const DECLARE: &str = "include the header that declares it, or make its declaration agree with its definition; a pointer is shown as an integer";
const NO_CAST: &str = "WebAssembly checks the type of each call, so a cast does not help: define the function as its caller expects; a pointer is shown as an integer. \
    An MPI operator is `void f(void *, void *, int *, MPI_Datatype *)`, an error handler is `void f(MPI_Comm *, int *, ...)`, and an attribute callback returns `int`";

/// `slot` is the operand of the latest call through a pointer.
pub(super) fn cause(error: &Error, module: &[u8], layout: Layout, slot: u64) -> Option<Cause> {
    let frames = error.downcast_ref::<WasmBacktrace>()?.frames();
    let innermost = frames.first()?;
    let (caller, call, help) = match error.downcast_ref()? {
        Trap::BadSignature => {
            let offset = Origins::of(module, layout)?.get(innermost.module_offset()?)?;
            (innermost, indirect(module, offset, slot)?, NO_CAST)
        }
        Trap::UnreachableCodeReached => {
            let meant = innermost.func_name()?.strip_prefix(Functions::MISMATCH)?;
            (frames.get(1)?, direct(module, meant)?, DECLARE)
        }
        _ => return None,
    };
    let caller = function_name(caller.func_name().unwrap_or("?"));
    Some(Cause::Trap {
        what: format!("`{caller}` called {call}"),
        help: Some(help.to_owned()),
    })
}

fn indirect(module: &[u8], offset: usize, slot: u64) -> Option<String> {
    let mut code = OperatorsReader::new(BinaryReader::new(module.get(offset..)?, offset));
    let Operator::CallIndirect { type_index, .. } = code.read().ok()? else {
        return None;
    };
    let functions = Functions::of(module).ok()?;
    let (first, table) = functions.tables.first()?;
    let callee = table.get(usize::try_from(slot.checked_sub(*first)?).ok()?)?;
    let expected = functions.types().nth(type_index as usize)?;
    Some(functions.describe_call(expected, *callee))
}

fn direct(module: &[u8], meant: &str) -> Option<String> {
    let functions = Functions::of(module).ok()?;
    let (trap, _) = (functions.mismatches().into_iter()).find(|(_, name)| *name == meant)?;
    Some(functions.describe_call(functions.type_of(trap), functions.exported(meant)?))
}
