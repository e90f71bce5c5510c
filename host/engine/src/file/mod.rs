//! Parallel I/O.
//!
//! An [`access`] becomes a [`piece`]: bytes of the file, and where they lie in memory. Any thread of
//! the node can move a piece, so a [`collective`] call only lays its pieces on a [`board`], where
//! they merge into long requests. The first member's node is the file's [`home`], which holds the
//! shared pointer and the locks of atomic mode.

mod access;
mod agreement;
mod between_nodes;
mod board;
mod collective;
mod home;
mod lifetime;
mod mode;
mod packets;
mod piece;
mod storage;
mod view;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

pub(crate) use access::Access;
pub use access::{Direction, Position};
pub(crate) use mode::AccessMode;
pub(crate) use packets::Dispatcher;
pub use storage::{Disk, Effort, Fault, Location, Opening, Storage};
pub(crate) use view::ViewRequest;
pub use view::{DataRepresentation, Whence};

use self::home::Home;
use self::view::View;
use crate::account::Charge;
use crate::communicator::Communicator;
use crate::error::{Class, Result, require};
use crate::handles::{Kind, Table};
use crate::process::Process;

static FILES: Kind = Kind {
    code: 13,
    noun: "file",
    class: Class::FILE,
    null: (0x118, "MPI_FILE_NULL"),
    weight: 0,
};

/// As many as a rank may have open through its own calls.
const MOST_OPEN_FILES: usize = 512;

/// One rank's files.
pub(crate) struct Files {
    pub(crate) handles: Table<Rc<File>>,
    pub(crate) dispatcher: Rc<Dispatcher>,
}

impl Files {
    pub(crate) fn new(process: &Rc<Process>) -> Self {
        Self {
            handles: Table::new(&FILES, process.account),
            dispatcher: Rc::new(Dispatcher::new(process)),
        }
    }

    /// The file that the next collective on `parent` opens.
    pub(crate) fn prepare(
        &mut self,
        parent: &Communicator,
        location: Arc<dyn Location>,
        mode: AccessMode,
    ) -> Result<Rc<File>> {
        self.handles.reserve()?;
        parent.require_intra()?;
        require!(
            self.dispatcher.files() < MOST_OPEN_FILES,
            IO,
            "cannot open {}: a rank may have at most {MOST_OPEN_FILES} files open",
            location.name()
        );
        let name = format!("the file {}", location.name());
        let communicator = parent.private_copy(parent.sequence.get(), 0, &name)?;
        let held = 2 * (size_of::<File>() + location.name().len());
        let file = Rc::new(File {
            _charge: parent.process.account.charge(held)?,
            local: communicator.once_a_node(communicator.context, |_| OnNode::default()),
            view: RefCell::new(View::whole(&communicator)),
            dispatcher: self.dispatcher.clone(),
            pointer: Cell::new(0),
            is_atomic: Cell::new(false),
            accesses: Cell::new(0),
            awaiting_accesses: RefCell::default(),
            communicator,
            location,
            mode,
        });
        self.dispatcher.add(&file);
        Ok(file)
    }
}

/// What a file's members on one node hold once between them.
#[derive(Default)]
struct OnNode {
    /// The node's leader opens it, before any member has a handle.
    storage: OnceLock<Arc<dyn Storage>>,
    /// Used only on the first member's node.
    home: Home,
}

/// One member's view of an open file.
pub(crate) struct File {
    /// Its own, which bears the file's name.
    pub(crate) communicator: Rc<Communicator>,
    location: Arc<dyn Location>,
    mode: AccessMode,
    local: Arc<OnNode>,
    view: RefCell<View>,
    /// The individual pointer, as a position in the view.
    pointer: Cell<u64>,
    is_atomic: Cell<bool>,
    /// The accesses that are under way, and the requests that wait for there to be none.
    accesses: Cell<usize>,
    awaiting_accesses: RefCell<Vec<u32>>,
    dispatcher: Rc<Dispatcher>,
    _charge: Charge,
}

impl File {
    pub(crate) fn name(&self) -> &str {
        self.location.name()
    }

    /// Does `work` on the open file, as part of the running task. `verb` is for its error.
    async fn perform<T: Send + 'static>(
        &self,
        verb: &str,
        effort: Effort,
        work: impl FnOnce(&dyn Storage) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T> {
        let local = self.local.clone();
        let work = move || match local.storage.get() {
            Some(storage) => work(&**storage),
            None => Err(std::io::ErrorKind::NotFound.into()),
        };
        (self.dispatcher)
            .perform(&*self.location, verb, effort, work)
            .await
    }
}

impl Drop for File {
    fn drop(&mut self) {
        self.dispatcher.remove(self.communicator.context);
    }
}
