//! The WIT imports. Each only converts its arguments and calls the engine.

mod access;
mod checking;
mod collectives;
mod communicators;
mod datatypes;
mod job;
mod messages;
mod observed;
mod wait;
mod windows;

use wasmpi_engine::{Mode, Region, Status};
use wasmtime::component::{HasSelf, Linker};

use crate::guest::Guest;

mod bindings {
    // A call that can wait is async, which costs more, and traps when the job ends meanwhile.
    wasmtime::component::bindgen!({
        path: "wit",
        world: "imports",
        wasmtime_crate: crate::imports::access,
        imports: {
            "wasmpi:mpi/job.now": async | store | trappable,
            "wasmpi:mpi/job.abort": store | trappable,
            "wasmpi:mpi/job.fail": store | trappable,
            "wasmpi:mpi/sessions.close": async | store | trappable,
            "wasmpi:mpi/sessions.publish": async | store | trappable,
            "wasmpi:mpi/communicators.duplicate": async | store | trappable,
            "wasmpi:mpi/communicators.split": async | store | trappable,
            "wasmpi:mpi/communicators.create": async | store | trappable,
            "wasmpi:mpi/communicators.create-among": async | store | trappable,
            "wasmpi:mpi/communicators.from-group": async | store | trappable,
            "wasmpi:mpi/communicators.connect": async | store | trappable,
            "wasmpi:mpi/communicators.connect-groups": async | store | trappable,
            "wasmpi:mpi/communicators.merge": async | store | trappable,
            "wasmpi:mpi/topologies.create-cartesian": async | store | trappable,
            "wasmpi:mpi/topologies.create-subgrid": async | store | trappable,
            "wasmpi:mpi/topologies.create-graph": async | store | trappable,
            "wasmpi:mpi/topologies.create-adjacent": async | store | trappable,
            "wasmpi:mpi/topologies.create-distributed": async | store | trappable,
            "wasmpi:mpi/topologies.create-stencil": async | store | trappable,
            "wasmpi:mpi/point-to-point.send": async | store | trappable,
            "wasmpi:mpi/point-to-point.receive": async | store | trappable,
            "wasmpi:mpi/point-to-point.exchange": async | store | trappable,
            "wasmpi:mpi/point-to-point.probe": async | store | trappable,
            "wasmpi:mpi/point-to-point.receive-taken": async | store | trappable,
            "wasmpi:mpi/requests.wait": async | store | trappable,
            "wasmpi:mpi/requests.complete": async | store | trappable,
            "wasmpi:mpi/requests.complete-many": async | store | trappable,
            "wasmpi:mpi/collectives.reduce-local": store,
            "wasmpi:mpi/collectives": async | store | trappable,
            "wasmpi:mpi/dynamic-collectives.take-receipt": store,
            "wasmpi:mpi/dynamic-collectives": async | store | trappable,
            "wasmpi:mpi/windows.create": async | store | trappable,
            "wasmpi:mpi/windows.create-dynamic": async | store | trappable,
            "wasmpi:mpi/windows.free": async | store | trappable,
            "wasmpi:mpi/windows.fence": async | store | trappable,
            "wasmpi:mpi/windows.start": async | store | trappable,
            "wasmpi:mpi/windows.complete": async | store | trappable,
            "wasmpi:mpi/windows.wait": async | store | trappable,
            "wasmpi:mpi/windows.lock": async | store | trappable,
            "wasmpi:mpi/windows.unlock": async | store | trappable,
            "wasmpi:mpi/windows.flush": async | store | trappable,
            "wasmpi:mpi/windows.sync": async | store | trappable,
            default: store,
        },
    });
}

use bindings::wasmpi::mpi as wit;

/// What the imports are implemented on.
type Mpi = HasSelf<Guest>;

pub(crate) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    bindings::Imports::add_to_linker::<Guest, Mpi>(linker, |guest| guest)
}

/// Implements an interface from one line a function. `mpi` is the caller's engine `Rank`, and the
/// first word says what the body gives:
///
/// - `waits`: a `Result<Step>`, which is followed to its end;
/// - `starts`: a `Result<Step>` that never needs resuming;
/// - `local`: a `Result` of what the function returns;
/// - `plain`: what the function returns.
///
/// After `=>` comes the `Call` that the rank's observers are told of. Without one they hear of
/// `waits` and `starts` as `Call::Other`, and of `local` not at all.
///
/// Functions that fit none of these follow in braces.
macro_rules! interface {
    ($interface:ident { $($kind:ident $name:ident($mpi:ident $(, $argument:ident: $type:ty)*) $(-> $output:ty)? = $body:expr $(=> $call:expr)?;)* } $({ $($rest:item)* })?) => {
        impl $crate::imports::wit::$interface::Host for $crate::guest::Guest {}

        impl $crate::imports::wit::$interface::HostWithStore<$crate::guest::Guest> for $crate::imports::Mpi {
            $($crate::imports::interface!(@$kind $name($mpi $(, $argument: $type)*) $(-> $output)? = $body $(=> $call)?);)*
            $($($rest)*)?
        }
    };
    (@enter $caller:ident) => {
        $crate::imports::interface!(@enter $caller, wasmpi_engine::events::Call::Other)
    };
    (@enter $caller:ident, $call:expr) => {
        if $caller.get().mpi.is_observed() {
            $crate::imports::observed::enter(&mut $caller, $call);
        }
    };
    (@waits $name:ident($mpi:ident $(, $argument:ident: $type:ty)*) = $body:expr $(=> $call:expr)?) => {
        #[inline]
        fn $name(mut caller: $crate::imports::Caller<'_> $(, $argument: $type)*) -> impl Future<Output = wasmtime::Result<u64>> + Send {
            $crate::imports::interface!(@enter caller $(, $call)?);
            let $mpi = &mut caller.get().mpi;
            let step = $body;
            $crate::imports::wait::finish(caller, step)
        }
    };
    (@starts $name:ident($mpi:ident $(, $argument:ident: $type:ty)*) = $body:expr $(=> $call:expr)?) => {
        #[inline]
        fn $name(mut caller: $crate::imports::Caller<'_> $(, $argument: $type)*) -> u64 {
            $crate::imports::interface!(@enter caller $(, $call)?);
            let $mpi = &mut caller.get().mpi;
            let step = $body;
            let progress = $mpi.conclude(step).expect("a nonblocking call returns at once");
            $mpi.tell(wasmpi_engine::events::Event::Leave(progress.into()));
            progress.0
        }
    };
    (@local $name:ident($mpi:ident $(, $argument:ident: $type:ty)*) -> $output:ty = $body:expr) => {
        fn $name(mut caller: $crate::imports::Caller<'_> $(, $argument: $type)*) -> Result<$output, u32> {
            let $mpi = &mut caller.get().mpi;
            let result = $body;
            result.map_err(|error| $mpi.remember(error))
        }
    };
    (@local $name:ident($mpi:ident $(, $argument:ident: $type:ty)*) -> $output:ty = $body:expr => $call:expr) => {
        fn $name(mut caller: $crate::imports::Caller<'_> $(, $argument: $type)*) -> Result<$output, u32> {
            $crate::imports::interface!(@enter caller, $call);
            let $mpi = &mut caller.get().mpi;
            let result = $body;
            $mpi.tell(wasmpi_engine::events::Event::Leave($crate::imports::observed::outcome(&result)));
            result.map_err(|error| $mpi.remember(error))
        }
    };
    (@plain $name:ident($mpi:ident $(, $argument:ident: $type:ty)*) -> $output:ty = $body:expr) => {
        fn $name(mut caller: $crate::imports::Caller<'_> $(, $argument: $type)*) -> $output {
            let $mpi = &mut caller.get().mpi;
            $body
        }
    };
}

use interface;

/// The rank that makes a call, with its store.
type Caller<'a> = access::component::Access<'a, Guest, Mpi>;

impl wit::types::Host for Guest {}

/// Converts between a WIT enum and the engine's.
macro_rules! same_cases {
    ($from:ty => $to:ty: $($case:ident),*) => {
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                match value { $(<$from>::$case => Self::$case,)* }
            }
        }
    };
}

/// Converts between a WIT record and the engine's.
macro_rules! same_fields {
    ($from:ty => $to:ty: $($field:ident),*) => {
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                Self { $($field: value.$field,)* }
            }
        }
    };
}

use {same_cases, same_fields};

same_cases!(wit::types::Mode => Mode: Blocking, Nonblocking, Persistent);
same_fields!(wit::types::Buffer => Region: address, count, datatype);
same_fields!(Status => wit::types::Status: bytes, source, tag, error, value, encoding, cancelled);

fn convert_all<T, U: From<T>>(list: Vec<T>) -> Vec<U> {
    list.into_iter().map(U::from).collect()
}
