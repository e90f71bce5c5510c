//! Lets gdb debug one rank. A stopped rank blocks its thread, so to the rest of the job it is a rank
//! that computes. One that fails ends the job as usual, and gdb then looks at what it has left.

mod addresses;
mod remote;
mod session;
mod snapshot;
mod symbols;
mod target;

use std::fmt;
use std::io;
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wasmtime::{AsContextMut, DebugEvent, DebugHandler, Store, StoreContextMut, UpdateDeadline};

use self::remote::{Parting, Remote};
use self::session::{Phase, Session};
pub use self::symbols::SymbolFile;
use crate::guest::Guest;
use crate::job::Cause;
use crate::load::Debuggable;
use crate::signals;

/// A connection to gdb, and the rank that it debugs.
pub struct Debugger {
    pub(crate) rank: u32,
    code: OnceLock<Debuggable>,
    /// Locked for as long as the rank is stopped.
    session: Mutex<Session>,
    /// For how long the rank has been seen stopped, and when it was last looked at.
    stopped_for: Mutex<(Duration, Instant)>,
}

impl fmt::Debug for Debugger {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "gdb on rank {}", self.rank)
    }
}

impl Debugger {
    /// gdb is at the other end of `socket`, and has the program's [`SymbolFile`].
    pub fn new(rank: u32, socket: UnixStream) -> io::Result<Self> {
        Ok(Self {
            rank,
            code: OnceLock::new(),
            session: Mutex::new(Session::new(Remote::new(socket)?)),
            stopped_for: Mutex::new((Duration::ZERO, Instant::now())),
        })
    }

    /// For a job that has ended with `status`: lets gdb look at the rank if that did not come to its
    /// own end, and then tells it the status.
    pub fn conclude(&self, status: u8) {
        self.session.lock().conclude(status);
    }

    pub(crate) fn load(&self, code: Debuggable) {
        self.code.get_or_init(|| code);
    }

    pub(crate) fn code(&self) -> &Debuggable {
        self.code.get().expect("it is loaded before any rank runs")
    }

    /// Runs the rank, which stops before its first instruction.
    pub(crate) async fn run(&'static self, store: &mut Store<Guest>) -> wasmtime::Result<()> {
        let code = self.code();
        store.set_debug_handler(Handler(self));
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|_| Ok(UpdateDeadline::Continue(1)));
        self.session.lock().start(store.as_context_mut(), code);
        let mut life = Box::pin(code.command.run(store));
        let outcome = std::future::poll_fn(move |context| {
            let poll = life.as_mut().poll(context);
            self.with_session(Session::stop_if_interrupted_in_wait);
            poll
        });
        let outcome = outcome.await;
        match self.session.lock().end() {
            Some(address) => outcome.map_err(|error| code.explain(error, address, store)),
            None => outcome,
        }
    }

    /// A rank that gdb has killed must do nothing more, while the supervisor ends the job.
    fn with_session(&self, act: impl FnOnce(&mut Session)) {
        let mut session = self.session.lock();
        act(&mut session);
        let is_killed = session.remote.parting() == Some(Parting::Killed);
        drop(session);
        if is_killed {
            loop {
                std::thread::park();
            }
        }
    }

    /// For each of the supervisor's ticks. Gives whether the rank must be woken for gdb.
    pub(crate) fn listen(&self, now: Instant) -> Result<bool, Cause> {
        let session = self.session.try_lock();
        let (stopped_for, last_look) = &mut *self.stopped_for.lock();
        let passed = now.saturating_duration_since(std::mem::replace(last_look, now));
        let Some(mut session) = session else {
            *stopped_for += passed;
            return Ok(false);
        };
        session.remote.listen();
        match (session.remote.parting(), session.remote.is_interrupted) {
            // As when the reader of its output has gone, the job ends without a word.
            (Some(Parting::Killed), _) => Err(Cause::Signal(libc::SIGPIPE)),
            (None, true) if session.phase == Phase::Ended => Err(Cause::Signal(libc::SIGINT)),
            (None, true) => {
                self.code().module.engine().increment_epoch();
                Ok(true)
            }
            (Some(Parting::Detached), _) => {
                signals::take_back_interrupts();
                Ok(false)
            }
            (None, false) => Ok(false),
        }
    }

    /// The time that no limit counts.
    pub(crate) fn stopped_for(&self) -> Duration {
        self.stopped_for.lock().0
    }

    /// Whether the rank is stopped, or on its way to what may be a breakpoint.
    pub(crate) fn is_active(&self) -> bool {
        self.session.try_lock().is_none_or(|session| {
            session.remote.parting().is_none() && session.phase == Phase::Running
        })
    }
}

#[derive(Clone, Copy)]
struct Handler(&'static Debugger);

impl DebugHandler for Handler {
    type Data = Guest;

    fn handle(
        &self,
        store: StoreContextMut<'_, Guest>,
        event: DebugEvent<'_>,
    ) -> impl Future<Output = ()> + Send {
        let Self(debugger) = self;
        debugger.with_session(|session| session.handle(store, &event, debugger.code()));
        std::future::ready(())
    }
}
