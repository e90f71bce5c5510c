//! How each system is started on one machine, and which peers are worth running.

use std::{num::NonZero, thread};

use super::plan::Launch;

/// The benchmark's own programs, in `tests/bench`.
pub(super) const CASES: &str = "cases";
pub(super) const KERNELS: &str = "kernels";
pub(super) const FORTRAN: &str = "fortran";
pub(super) const SPAWN: &str = "spawn";
pub(super) const APPLICATIONS: &str = "applications";
pub(super) const SIMULATED: &str = "simulated";
/// The column of the wasmpi that `--released` names. It is no peer.
pub(super) const RELEASED: &str = "Released";

/// Shared memory only, whatever network the machine has.
const OPEN_MPI: &str =
    "{openmpi}/bin/mpiexec --allow-run-as-root --mca pml ob1 --mca btl self,sm --mca osc sm";
/// Copying through shared memory beats the kernel's single copy at most sizes.
const TWO_COPIES: &str = "--mca smsc ^cma --mca btl_sm_eager_limit 32768";
pub(super) const TUNED: &str = "Open MPI tuned";
pub(super) const MPICH: &str =
    "UCX_TLS=sm,self {mpich}/bin/mpiexec -launcher fork -localhost 127.0.0.1";

pub(super) fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

pub(super) fn wasmpi(ranks: usize, options: &str, program: &str) -> Launch {
    let command = format!("{{wasmpi}} run -n {ranks} {options} {{{program}.wasm}}");
    Launch::new("wasmpi", command)
}

pub(super) fn open_mpi(ranks: usize, options: &str, program: &str) -> Launch {
    let command = format!("{OPEN_MPI} {options} -n {ranks} {{{program}.openmpi}}");
    Launch::new("Open MPI", command)
}

pub(super) fn mpich(ranks: usize, options: &str, program: &str) -> Launch {
    let command = format!("{MPICH} {options} -n {ranks} {{{program}.mpich}}");
    Launch::new("MPICH", command)
}

/// The Python cases under wasmpi, and then natively.
pub(super) fn python(ranks: usize) -> [Launch; 2] {
    let launcher = OPEN_MPI.replace("{openmpi}", "{python}");
    let placement = if ranks <= cores() {
        "--bind-to core"
    } else {
        "--oversubscribe"
    };
    let native = format!(
        "OPENBLAS_NUM_THREADS=1 {launcher} {placement} -n {ranks} {{python}}/bin/python {{cases.py}}"
    );
    [
        Launch::new("wasmpi", format!("{{wasmpi}} run -n {ranks} {{cases.py}}")),
        Launch::new("Native mpi4py", native),
    ]
}

/// wasmpi and then its peers, each ready to be given cases. No one setting is best for every row,
/// so Open MPI runs both as installed and tuned. With more ranks than cores, Open MPI's
/// shared-memory collectives and all of MPICH are several times slower, and are left out.
pub(super) fn contenders(ranks: usize) -> Vec<Launch> {
    let mut launches = vec![wasmpi(ranks, "", CASES)];
    let tuned = |options| open_mpi(ranks, &format!("{TWO_COPIES} {options}"), CASES).named(TUNED);
    if ranks <= cores() {
        launches.push(open_mpi(ranks, "--bind-to core", CASES));
        launches.push(tuned("--bind-to core --mca coll_sm_priority 100"));
        launches.push(mpich(ranks, "-bind-to core", CASES));
    } else {
        launches.push(open_mpi(ranks, "--oversubscribe", CASES));
        launches.push(tuned(
            "--oversubscribe --bind-to core:overload-allowed --mca mpi_yield_when_idle 1",
        ));
    }
    launches
}
