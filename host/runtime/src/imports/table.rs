//! The macro in which the handlers are written.

/// Implements an interface from one line a function. `mpi` is the caller's engine `Rank`, and the
/// first word says what the body gives:
///
/// - `waits`: a `Result<Step>`, which is followed to its end;
/// - `locates`: the same, from the whole `Guest` in place of `mpi`, since it names a file or a port;
/// - `starts`: a `Result<Step>` that never needs resuming;
/// - `local`: a `Result` of what the function returns;
/// - `acts`: the same, if other ranks notice it, so that a simulated rank must first catch up;
/// - `plain`: what the function returns.
///
/// After `=>` comes the `Call` that the rank's observers are told of. Without one they hear of
/// `waits` and `starts` as `Call::Other`, and of `local` not at all.
///
/// Functions that fit none of these follow in braces. They may be `async`, and trap with an error.
macro_rules! interface {
    ($interface:ident { $($kind:ident $name:ident($mpi:ident $(, $argument:ident: $type:ty)*) $(-> $output:ty)? = $body:expr $(=> $call:expr)?;)* } $({ $($rest:tt)* })?) => {
        $($crate::imports::interface!(@$kind $interface $name($mpi $(, $argument: $type)*) $(-> $output)? = $body $(=> $call)?);)*
        $($crate::imports::interface!(@written $interface $($rest)*);)?
    };
    (@enter $caller:ident) => {
        $crate::imports::interface!(@enter $caller, wasmpi_engine::events::Call::Other)
    };
    (@enter $caller:ident, $call:expr) => {
        if $caller.get().mpi.is_observed() {
            $crate::imports::observed::enter(&mut $caller, $call);
        }
    };
    (@bind $interface:ident $name:ident $constructor:ident $handler:ident $function:item) => {
        impl $crate::imports::wit::$interface::$name {
            pub(crate) const BINDING: $crate::imports::Binding = $crate::imports::Binding::$constructor::<Self>();
        }

        impl $crate::imports::binding::$handler for $crate::imports::wit::$interface::$name {
            #[inline]
            $function
        }
    };
    (@written $interface:ident) => {};
    (@written $interface:ident fn $name:ident($caller:pat_param $(, $argument:ident: $type:ty)*) -> $output:ty $body:block $($rest:tt)*) => {
        $crate::imports::interface!(@bind $interface $name immediate Immediate
            fn call($caller: $crate::imports::Caller<'_>, ($($argument,)*): ($($type,)*)) -> $output $body
        );
        $crate::imports::interface!(@written $interface $($rest)*);
    };
    (@written $interface:ident async fn $name:ident($caller:pat_param $(, $argument:ident: $type:ty)*) -> $output:ty $body:block $($rest:tt)*) => {
        $crate::imports::interface!(@bind $interface $name asynchronous Asynchronous
            async fn call($caller: $crate::imports::Caller<'_>, ($($argument,)*): ($($type,)*)) -> $output $body
        );
        $crate::imports::interface!(@written $interface $($rest)*);
    };
    (@waits $interface:ident $name:ident($mpi:ident $(, $argument:ident: $type:ty)*) = $body:expr $(=> $call:expr)?) => {
        $crate::imports::interface!(@bind $interface $name waiting Waiting
            fn start(mut caller: $crate::imports::Caller<'_>, ($($argument,)*): ($($type,)*)) -> wasmpi_engine::Result<wasmpi_engine::Step> {
                $crate::imports::interface!(@enter caller $(, $call)?);
                let $mpi = &mut caller.get().mpi;
                $body
            }
        );
    };
    (@locates $interface:ident $name:ident($guest:ident $(, $argument:ident: $type:ty)*) = $body:expr $(=> $call:expr)?) => {
        $crate::imports::interface!(@bind $interface $name waiting Waiting
            fn start(mut caller: $crate::imports::Caller<'_>, ($($argument,)*): ($($type,)*)) -> wasmpi_engine::Result<wasmpi_engine::Step> {
                $crate::imports::interface!(@enter caller $(, $call)?);
                let $guest = caller.get();
                $body
            }
        );
    };
    (@starts $interface:ident $name:ident($mpi:ident $(, $argument:ident: $type:ty)*) = $body:expr $(=> $call:expr)?) => {
        $crate::imports::interface!(@bind $interface $name starting Immediate
            fn call(mut caller: $crate::imports::Caller<'_>, ($($argument,)*): ($($type,)*)) -> wasmtime::Result<u64> {
                $crate::imports::interface!(@enter caller $(, $call)?);
                let $mpi = &mut caller.get().mpi;
                let step = $body;
                let progress = $mpi.conclude(step).expect("a nonblocking call returns at once");
                $mpi.tell(wasmpi_engine::events::Event::Leave(progress.into()));
                Ok(progress.0)
            }
        );
    };
    (@local $interface:ident $name:ident($mpi:ident $(, $argument:ident: $type:ty)*) -> $output:ty = $body:expr) => {
        $crate::imports::interface!(@plain $interface $name($mpi $(, $argument: $type)*) -> Result<$output, u32> = {
            let result = $body;
            result.map_err(|error| $mpi.remember(error))
        });
    };
    (@local $($line:tt)*) => {
        $crate::imports::interface!(@observed immediate $($line)*);
    };
    (@acts $($line:tt)*) => {
        $crate::imports::interface!(@observed starting $($line)*);
    };
    (@observed $constructor:ident $interface:ident $name:ident($mpi:ident $(, $argument:ident: $type:ty)*) -> $output:ty = $body:expr => $call:expr) => {
        $crate::imports::interface!(@bind $interface $name $constructor Immediate fn call(mut caller: $crate::imports::Caller<'_>, ($($argument,)*): ($($type,)*)) -> wasmtime::Result<Result<$output, u32>> {
            $crate::imports::interface!(@enter caller, $call);
            let $mpi = &mut caller.get().mpi;
            let result = $body;
            $mpi.tell(wasmpi_engine::events::Event::Leave($crate::imports::observed::outcome(&result)));
            Ok(result.map_err(|error| $mpi.remember(error)))
        });
    };
    (@plain $interface:ident $name:ident($mpi:ident $(, $argument:ident: $type:ty)*) -> $output:ty = $body:expr) => {
        $crate::imports::interface!(@written $interface fn $name(mut caller $(, $argument: $type)*) -> wasmtime::Result<$output> {
            let $mpi = &mut caller.get().mpi;
            Ok($body)
        });
    };
}

pub(super) use interface;
