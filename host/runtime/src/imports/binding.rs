//! Joins a WIT function's signature, which is generated, to its handler, for both kinds of guest.

use wasmpi_engine::Step;
use wasmtime::component::{self, ComponentNamedList, Lift, LinkerInstance, Lower};
use wasmtime::{AsContextMut, Linker, Result, StoreContextMut, WasmRet, WasmTyList};

use super::canonical::definitions::for_tuples;
use super::canonical::{Canonical, Input, Lifter, Lowerer, buffer_for};
use super::{Caller, wait};
use crate::guest::Guest;
use crate::job::{ImportKind, advance_component};

/// More parameters than these are passed in memory. The address for a result may follow them.
const MOST_FLAT_PARAMETERS: usize = 16;

/// A WIT function's types.
pub(crate) trait Signature: 'static {
    type Parameters: Canonical + ComponentNamedList + Lift + Send + Sync + 'static;
    type Output: Canonical + Send;
    /// `Output`, as a component takes it.
    type Results: ComponentNamedList + Lower + Send + Sync + 'static;
    /// The parameters and the result of a module's import.
    type Flats: Flats;
    type FlatResult: Flat + WasmRet + Send + 'static;

    fn results(output: Self::Output) -> Self::Results;
}

/// The handler of a function that never waits.
pub(crate) trait Immediate: Signature {
    fn call(caller: Caller<'_>, parameters: Self::Parameters) -> Result<Self::Output>;
}

/// The handler of a function that starts an operation, which is then followed to its `progress`.
pub(crate) trait Waiting: Signature<Output = u64, FlatResult = u64> {
    fn start(caller: Caller<'_>, parameters: Self::Parameters) -> wasmpi_engine::Result<Step>;
}

/// The handler of any other function that can wait. Each of its calls allocates a future.
pub(crate) trait Asynchronous: Signature {
    fn call(
        caller: Caller<'_>,
        parameters: Self::Parameters,
    ) -> impl Future<Output = Result<Self::Output>> + Send;
}

type ForComponent = fn(&mut LinkerInstance<'_, Guest>, &str) -> Result<()>;

/// How to offer a function.
#[derive(Clone, Copy)]
pub(crate) struct Binding {
    pub(super) for_module: fn(&mut Linker<Guest>, &str, &str) -> Result<()>,
    pub(super) for_component: ForComponent,
    /// What replaces that in a simulated job, if time must pass before the call.
    pub(super) for_simulated_component: Option<ForComponent>,
    /// Whether a module's import may return `wait::SUSPENDED`.
    pub(super) can_suspend: bool,
}

impl Binding {
    pub(super) const fn immediate<F: Immediate>() -> Self {
        Self {
            for_module: |linker, module, name| {
                F::Flats::define(linker, module, name, |mut store, flats| {
                    let parameters = lift::<F>(store.data(), flats)?;
                    let output = F::call(Caller::new(&mut store), parameters)?;
                    lower::<F>(&mut store, flats, output)
                })
            },
            for_component: |instance, name| {
                instance.func_wrap(name, |mut store, parameters| {
                    F::call(Caller::new(&mut store), parameters).map(F::results)
                })
            },
            for_simulated_component: None,
            can_suspend: false,
        }
    }

    /// For an immediate function that other ranks notice.
    pub(super) const fn starting<F: Immediate>() -> Self {
        Self {
            for_simulated_component: Some(|instance, name| {
                instance.func_wrap_async(name, |mut store, parameters| {
                    Box::new(async move {
                        advance_component(store.as_context_mut(), ImportKind::Other).await?;
                        F::call(Caller::new(&mut store), parameters).map(F::results)
                    })
                })
            }),
            ..Self::immediate::<F>()
        }
    }

    pub(super) const fn waiting<F: Waiting>() -> Self {
        Self {
            for_module: |linker, module, name| {
                F::Flats::define(linker, module, name, |mut store, flats| {
                    let parameters = lift::<F>(store.data(), flats)?;
                    let step = F::start(Caller::new(&mut store), parameters);
                    Ok(wait::follow(store.data_mut(), step))
                })
            },
            for_component: |instance, name| {
                instance.func_wrap_async(name, |mut store, parameters| {
                    Box::new(async move {
                        advance_component(store.as_context_mut(), ImportKind::Waiting).await?;
                        let step = F::start(Caller::new(&mut store), parameters);
                        wait::finish(store.data_mut(), step).await.map(F::results)
                    })
                })
            },
            for_simulated_component: None,
            can_suspend: true,
        }
    }

    pub(super) const fn asynchronous<F: Asynchronous>() -> Self {
        Self {
            for_module: |linker, module, name| {
                linker.func_wrap_async(module, name, |mut caller, flats: F::Flats| {
                    Box::new(async move {
                        let mut store = caller.as_context_mut();
                        let parameters = lift::<F>(store.data(), flats)?;
                        let output = F::call(Caller::new(&mut store), parameters).await?;
                        lower::<F>(&mut store, flats, output)
                    })
                })?;
                Ok(())
            },
            for_component: |instance: &mut component::LinkerInstance<'_, Guest>, name| {
                instance.func_wrap_async(name, |mut store, parameters| {
                    Box::new(async move {
                        advance_component(store.as_context_mut(), ImportKind::Other).await?;
                        F::call(Caller::new(&mut store), parameters)
                            .await
                            .map(F::results)
                    })
                })
            },
            for_simulated_component: None,
            can_suspend: false,
        }
    }
}

#[inline(always)]
fn lift<F: Signature>(guest: &Guest, flats: F::Flats) -> Result<F::Parameters> {
    let mut lifter = Lifter::new(guest.mpi.memory(), guest.most_bytes_by_value);
    let flats = flats.bits();
    if const { F::Parameters::SHAPE.flats <= MOST_FLAT_PARAMETERS } {
        return F::Parameters::lift(flats.as_ref(), &mut lifter);
    }
    let parameters = lifter.items::<F::Parameters>(flats.as_ref()[0] as u32, 1)?;
    lifter.load(parameters)
}

#[inline(always)]
fn lower<F: Signature>(
    store: &mut StoreContextMut<'_, Guest>,
    flats: F::Flats,
    output: F::Output,
) -> Result<F::FlatResult> {
    let (mut bytes, size) = (buffer_for::<F::Output>(), F::Output::SHAPE.size);
    output.lower(&mut bytes, &mut Lowerer(store))?;
    if const { F::Output::SHAPE.flats <= 1 } {
        return Ok(Flat::from_bits(bytes[..].scalar(size)));
    }
    let flats = flats.bits();
    let address = flats.as_ref()[flats.as_ref().len() - 1];
    store.data().mpi.memory().write(address, &bytes[..size])?;
    Ok(Flat::from_bits(0))
}

/// A core Wasm value, or none.
pub(crate) trait Flat: Copy {
    fn from_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! flat {
    ($($type:ty: |$bits:pat_param| $from:expr, |$value:pat_param| $into:expr;)*) => {$(
        impl Flat for $type {
            #[inline(always)]
            fn from_bits($bits: u64) -> Self {
                $from
            }

            #[inline(always)]
            fn bits(self) -> u64 {
                let $value = self;
                $into
            }
        }
    )*};
}

flat! {
    (): |_| {}, |()| 0;
    u32: |bits| bits as u32, |value| value.into();
    u64: |bits| bits, |value| value;
    f64: |bits| f64::from_bits(bits), |value| value.to_bits();
}

/// The parameters of a core function, as a tuple.
pub(crate) trait Flats: WasmTyList + Copy + Send + 'static {
    fn bits(self) -> impl AsRef<[u64]>;

    /// `Linker::func_wrap`, which would want the parameters one by one.
    fn define<R: WasmRet + 'static>(
        linker: &mut Linker<Guest>,
        module: &str,
        name: &str,
        function: impl Fn(StoreContextMut<'_, Guest>, Self) -> Result<R> + Send + Sync + 'static,
    ) -> Result<()>;
}

macro_rules! flats {
    ($($flat:ident)*) => {
        #[allow(non_snake_case, reason = "the values are named by their types")]
        impl<$($flat: Flat + wasmtime::WasmTy + 'static),*> Flats for ($($flat,)*) {
            #[inline(always)]
            fn bits(self) -> impl AsRef<[u64]> {
                let ($($flat,)*) = self;
                let bits: [u64; _] = [$($flat.bits()),*];
                bits
            }

            fn define<R: WasmRet + 'static>(
                linker: &mut Linker<Guest>,
                module: &str,
                name: &str,
                function: impl Fn(StoreContextMut<'_, Guest>, Self) -> Result<R> + Send + Sync + 'static,
            ) -> Result<()> {
                linker.func_wrap(module, name, move |mut caller: wasmtime::Caller<'_, Guest>, $($flat: $flat),*| {
                    function(caller.as_context_mut(), ($($flat,)*))
                })?;
                Ok(())
            }
        }
    };
}

for_tuples!(flats);
