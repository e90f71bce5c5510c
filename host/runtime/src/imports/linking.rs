//! Offers the WIT's functions to Wasmtime's two linkers.

use wasmtime::{Linker, Result, component};

use super::wit::{INTERFACES, VERSION};
use super::{Binding, checking, wait};
use crate::guest::Guest;
use crate::job::advance;
use crate::load::Counted;

const PACKAGE: &str = "wasmpi:mpi/";
/// The import through which a rewritten module finishes a suspended call.
pub(crate) const RESUME: (&str, &str) = ("wasmpi:host", "resume");
/// The one through which a simulated module tells what it has counted, before each other import.
pub(crate) const ADVANCE: (&str, &str) = ("wasmpi:host", "advance");
/// The one through which a checked module tells of an access that its shadow marks.
pub(crate) const SUSPECT: (&str, &str) = ("wasmpi:host", "suspect");

/// The package only grows, so a function is the same in every version that has it.
fn binding(module: &str, name: &str) -> Option<Binding> {
    let (interface, version) = module.strip_prefix(PACKAGE)?.split_once('@')?;
    let major = |version| Some(semver::Version::parse(version).ok()?.major);
    (major(version) == major(VERSION)).then_some(())?;
    let (_, functions) = INTERFACES.iter().find(|(known, _)| *known == interface)?;
    let (_, binding) = functions.iter().find(|(known, _)| *known == name)?;
    Some(*binding)
}

/// Whether a module's import may return [`SUSPENDED`](wait::SUSPENDED).
pub(crate) fn can_suspend(module: &str, name: &str) -> bool {
    binding(module, name).is_some_and(|binding| binding.can_suspend)
}

/// Defines one import of a module, if it is ours. Defining all would slow every start.
pub(crate) fn add_to_module_linker(
    linker: &mut Linker<Guest>,
    module: &str,
    name: &str,
) -> Result<()> {
    if (module, name) == RESUME {
        linker.func_wrap_async(module, name, |mut caller, ()| {
            Box::new(async move { wait::resume(caller.data_mut()).await })
        })?;
    }
    if (module, name) == ADVANCE {
        linker.func_wrap_async(module, name, |mut caller, (counted, kind): (u64, u32)| {
            Box::new(
                async move { Ok(advance(caller.data_mut(), Counted(counted), kind.into()).await?) },
            )
        })?;
    }
    if (module, name) == SUSPECT {
        linker.func_wrap(module, name, checking::suspect)?;
    }
    binding(module, name).map_or(Ok(()), |binding| (binding.for_module)(linker, module, name))
}

pub(crate) fn add_to_component_linker(
    linker: &mut component::Linker<Guest>,
    is_simulated: bool,
) -> Result<()> {
    for (interface, functions) in INTERFACES {
        let mut instance = linker.instance(&format!("{PACKAGE}{interface}@{VERSION}"))?;
        for (name, binding) in *functions {
            let simulated = binding.for_simulated_component.filter(|_| is_simulated);
            simulated.unwrap_or(binding.for_component)(&mut instance, name)?;
        }
    }
    Ok(())
}
