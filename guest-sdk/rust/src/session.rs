//! Sessions, the way into MPI, and the world.

use std::{
    cell::{Cell, OnceCell},
    rc::Rc,
};

use crate::{
    Communicator, Group, Result, derived,
    error::{ensure, host},
    progress::{self, Progress},
    unobserved, upcalls,
    wit::{self, sessions},
};

thread_local! {
    static INITIALIZED: Cell<bool> = const { Cell::new(false) };
    static OPEN: Cell<usize> = const { Cell::new(0) };
    static WORLD: OnceCell<Communicator> = const { OnceCell::new() };
}

/// `MPI_COMM_WORLD`: every rank of the job, whatever its language.
///
/// It is local, and each call gives the same communicator. Its session closes as the rank exits.
///
/// ```
/// let world = wasmpi_sdk::world()?;
/// assert_eq!(world.size(), 4);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[track_caller]
pub fn world() -> Result<Communicator> {
    if let Some(world) = WORLD.with(|world| world.get().cloned()) {
        return Ok(world);
    }
    initialize()?;
    let session = Session::adopt(host(sessions::open_world())?);
    let world = Communicator::adopt(wit::COMMUNICATOR_WORLD, &session)?;
    Ok(WORLD.with(|cell| cell.get_or_init(|| world).clone()))
}

/// Prepares this rank for its first operation.
#[track_caller]
pub(crate) fn initialize() -> Result<()> {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> i32;
    }
    if !INITIALIZED.replace(true) {
        progress::mirror_status()?;
        ensure!(
            atexit(finish_dropped_operations) == 0,
            NoMemory,
            "out of memory"
        );
    }
    Ok(())
}

/// A report of a deadlock names this as the call that the rank is in.
extern "C" fn finish_dropped_operations() {
    if !upcalls::is_serving() {
        unobserved::finish();
        if let Some(session) = WORLD.with(|world| Some(world.get()?.session().0.raw)) {
            let _ = close(session);
        }
    }
}

fn close(session: u32) -> Result<(), u32> {
    if OPEN.replace(OPEN.get() - 1) == 1 {
        derived::release();
    }
    Progress::of(|| sessions::close(session));
    Ok(())
}

/// An independent use of MPI, such as a library's. It closes when it, and every group,
/// communicator and request made from it, have been dropped.
///
/// ```
/// # use wasmpi_sdk::*;
/// let session = Session::open()?;
/// let everyone = session.group("mpi://WORLD")?.communicator("example")?;
/// assert_eq!(everyone.size(), 4);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Session(Rc<wit::Handle>);

impl Session {
    /// Opens a session. Local.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// assert_eq!(Session::open()?.group("mpi://SELF")?.size(), 1);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn open() -> Result<Self> {
        Self::open_with(&[])
    }

    /// Opens a session with info keys.
    ///
    /// | Key | Values |
    /// |---|---|
    /// | `byte_order` | `little`, or `big` if this session's buffers hold big-endian values |
    /// | `pset_versions` | `all`, or `latest` to start with only the newest version of each set |
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let order = if rank == 0 { "big" } else { "little" };
    /// let session = Session::open_with(&[("byte_order", order)])?;
    /// let mixed = session.group("mpi://WORLD")?.communicator("mixed")?;
    /// let mut value = 7_i32.to_be();
    /// mixed.broadcast(&mut value, 0)?;
    /// assert!(rank == 0 || value == 7);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn open_with(info: &[(&str, &str)]) -> Result<Self> {
        initialize()?;
        let info = info.iter().map(|&(key, value)| (key.into(), value.into()));
        host(sessions::open(&Vec::from_iter(info))).map(Self::adopt)
    }

    /// The names of the process sets that the session knows. The list only grows at its end.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// assert!(Session::open()?.process_sets()?.contains(&"wasmpi://node".into()));
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn process_sets(&self) -> Result<Vec<String>> {
        host(sessions::process_sets(self.0.raw))
    }

    /// The members of a process set.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// assert_eq!(Session::open()?.group("mpi://WORLD")?.rank(), Some(rank));
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn group(&self, process_set: &str) -> Result<Group> {
        Group::adopt(sessions::process_set_group(self.0.raw, process_set), self)
    }

    /// Publishes `members` as the next version of the process set `name`, and returns the name
    /// with its version. Every member calls it.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// let session = Session::open()?;
    /// let name = session.publish("app://workers", &session.group("mpi://WORLD")?)?;
    /// assert_eq!(name, "app://workers#1");
    /// assert_eq!(session.group(&name)?.size(), 4);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn publish(&self, name: &str, members: &Group) -> Result<String> {
        let progress = Progress::of(|| sessions::publish(self.0.raw, name, members.handle()));
        Ok(format!("{name}#{}", progress.result()?))
    }

    fn adopt(handle: u32) -> Self {
        OPEN.set(OPEN.get() + 1);
        Self(Rc::new(wit::Handle::new(handle, close)))
    }
}
