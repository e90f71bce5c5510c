//! What a guest tells the checker.

use wasmpi_engine::events::{Call, Event, Outcome};

use super::{Caller, interface};

interface! {
    checking {} {
        fn describe_buffer(caller: Caller<'_>, address: i64, size: Option<u64>, witness: i64) {
            tell(caller, Call::Describe { address, size, witness });
        }

        fn note_error(caller: Caller<'_>, class: u32, call: String, cause: String) {
            tell(caller, Call::Failed { class, call, cause });
        }
    }
}

fn tell(mut caller: Caller<'_>, call: Call) {
    interface!(@enter caller, call);
    caller.get().mpi.tell(Event::Leave(Outcome::default()));
}
