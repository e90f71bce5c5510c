//! What a guest tells the checker.

use wasmpi_engine::events::{Call, Event, Outcome};

use super::{Caller, interface};

interface! {
    checking {} {
        fn describe_buffer(caller, address: i64, size: Option<u64>, marker: i64) -> wasmtime::Result<()> {
            tell(caller, Call::Describe { address, size, marker })
        }

        fn note_error(caller, class: u32, call: String, cause: String) -> wasmtime::Result<()> {
            tell(caller, Call::Failed { class, call, cause })
        }
    }
}

fn tell(mut caller: Caller<'_>, call: Call) -> wasmtime::Result<()> {
    interface!(@enter caller, call);
    caller.get().mpi.tell(Event::Leave(Outcome::default()));
    Ok(())
}
