//! Sessions, which own communicators and groups and list process sets.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use wasmpi_marshal::{Profile, Representation};

use crate::account::Account;
use crate::error::{Class, Result, require};
use crate::handles::{Kind, Table};
use crate::process_sets::{Listing, ProcessSet, Published};

static SESSIONS: Kind = Kind {
    code: 1,
    noun: "session",
    class: Class::SESSION,
    null: (0x120, "MPI_SESSION_NULL"),
    weight: 128,
};

pub(crate) struct Session {
    /// What the buffers on its communicators hold.
    pub(crate) memory: Representation,
    /// The published process sets that it lists, after the built-in ones.
    pub(crate) listed: RefCell<Vec<Rc<Listing>>>,
    /// Its operations that were freed and have not finished.
    abandoned: Cell<usize>,
    open: Cell<bool>,
}

impl Session {
    pub(crate) fn abandon(&self) {
        self.abandoned.set(self.abandoned.get() + 1);
    }

    pub(crate) fn settle(&self) {
        self.abandoned.set(self.abandoned.get() - 1);
    }

    pub(crate) fn is_open(&self) -> bool {
        self.open.get()
    }
}

/// One rank's sessions.
pub(crate) struct Sessions {
    pub(crate) handles: Table<Rc<Session>>,
    published: Published,
    /// The session of the world model, which cannot be asked for its sets and so keeps none alive.
    pub(crate) world: Option<u32>,
}

impl Sessions {
    pub(crate) fn new(account: &'static Account) -> Self {
        Self {
            handles: Table::new(&SESSIONS, account),
            published: Published::new(account),
            world: None,
        }
    }

    /// Opens one for a rank with this profile.
    pub(crate) fn open(&mut self, profile: Profile, info: &[(String, String)]) -> Result<u32> {
        let Profile {
            mut memory,
            machine,
        } = profile;
        if choice(info, "byte_order", "little", "big")? {
            require!(
                machine == memory,
                INFO_VALUE,
                "byte_order=big cannot be used on a rank that has a --machine"
            );
            memory = memory.big_endian();
        }
        let only_newest = choice(info, "pset_versions", "all", "latest")?;
        self.handles.insert(Rc::new(Session {
            memory,
            listed: RefCell::new(self.published.snapshot(only_newest)?),
            abandoned: Cell::new(0),
            open: Cell::new(true),
        }))
    }

    /// Closes one, unless some of its abandoned operations go on.
    pub(crate) fn try_close(&mut self, handle: u32) -> Option<Rc<Session>> {
        if self.handles.find(handle)?.abandoned.get() > 0 {
            return None;
        }
        let session = self.handles.remove(handle).ok()?;
        self.world.take_if(|world| *world == handle);
        session.open.set(false);
        session.listed.take();
        Some(session)
    }

    /// Has every session list a set that has been published.
    pub(crate) fn list(&mut self, set: ProcessSet) -> Result<()> {
        let sessions = || self.handles.iter().filter(|it| Some(it.0) != self.world);
        let listing = self.published.add(set, sessions().count())?;
        sessions().for_each(|(_, session)| session.listed.borrow_mut().push(listing.clone()));
        Ok(())
    }
}

/// Which of two values an info key has: false for the default.
fn choice(info: &[(String, String)], key: &str, default: &str, other: &str) -> Result<bool> {
    let given = info.iter().rfind(|(name, _)| name == key);
    let value = given.map_or(default, |(_, value)| value.trim());
    require!(
        value.eq_ignore_ascii_case(default) || value.eq_ignore_ascii_case(other),
        INFO_VALUE,
        "{key} is {value:.80?}, but must be {default} or {other}"
    );
    Ok(value.eq_ignore_ascii_case(other))
}
