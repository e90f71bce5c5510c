//! The connection to gdb, which speaks its remote protocol.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::net::UnixStream;

use gdbstub::conn::Connection;
use gdbstub::stub::state_machine::GdbStubStateMachine as State;
use gdbstub::stub::{DisconnectReason, GdbStub, SingleThreadStopReason};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::target::Target;

pub(super) type Reason = SingleThreadStopReason<u64>;
type Stub = State<'static, Target, Replies>;

/// How gdb has left.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Parting {
    /// It wants the job to go on, or has been told of its end.
    Detached,
    /// It wants the job ended, or is gone itself.
    Killed,
}

struct Replies(BufWriter<UnixStream>);

impl Connection for Replies {
    type Error = io::Error;

    fn write(&mut self, byte: u8) -> io::Result<()> {
        self.0.write_all(&[byte])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

pub(super) struct Remote {
    pub(super) target: Target,
    requests: BufReader<UnixStream>,
    state: Result<Stub, Parting>,
    /// Whether the user has pressed Ctrl-C since the last stop.
    pub(super) is_interrupted: bool,
}

impl Remote {
    pub(super) fn new(socket: UnixStream) -> io::Result<Self> {
        let mut target = Target::default();
        let stub = GdbStub::new(Replies(BufWriter::new(socket.try_clone()?)));
        Ok(Self {
            state: Ok(stub
                .run_state_machine(&mut target)
                .map_err(io::Error::other)?),
            target,
            requests: BufReader::new(socket),
            is_interrupted: false,
        })
    }

    pub(super) fn parting(&self) -> Option<Parting> {
        self.state.as_ref().err().copied()
    }

    /// Tells gdb of a stop, and serves it until it lets the rank go on or leaves.
    pub(super) fn stop(&mut self, reason: Reason) {
        self.is_interrupted = false;
        self.advance(|this, state| match state {
            State::Running(running) => running.report_stop(&mut this.target, reason).ok(),
            // gdb has only just connected, and asks for itself.
            _ => Some(state),
        });
        while self.parting().is_none() && !matches!(self.state, Ok(State::Running(_))) {
            self.advance(Self::serve);
        }
    }

    /// Takes what gdb has sent while the rank runs, without waiting for more.
    pub(super) fn listen(&mut self) {
        while matches!(self.state, Ok(State::Running(_))) && self.has_request() {
            self.advance(Self::serve);
        }
    }

    fn has_request(&self) -> bool {
        let socket = &mut [PollFd::new(self.requests.get_ref(), PollFlags::IN)];
        !self.requests.buffer().is_empty() || poll(socket, Some(&Timespec::default())) == Ok(1)
    }

    /// Takes one byte.
    fn serve(&mut self, state: Stub) -> Option<Stub> {
        let mut byte = [0];
        self.requests.read_exact(&mut byte).ok()?;
        let state = match state {
            State::Idle(idle) => idle.incoming_data(&mut self.target, byte[0]),
            State::Running(running) => running.incoming_data(&mut self.target, byte[0]),
            _ => Ok(state),
        };
        match state.ok()? {
            State::CtrlCInterrupt(interrupt) => {
                self.is_interrupted = true;
                (interrupt.interrupt_handled(&mut self.target, None::<Reason>)).ok()
            }
            state => Some(state),
        }
    }

    /// `step` gives nothing if the connection has failed.
    fn advance(&mut self, step: impl FnOnce(&mut Self, Stub) -> Option<Stub>) {
        let state = std::mem::replace(&mut self.state, Err(Parting::Killed));
        self.state = state.and_then(|state| match step(self, state) {
            Some(State::Disconnected(gone)) if gone.get_reason() != DisconnectReason::Kill => {
                Err(Parting::Detached)
            }
            Some(State::Disconnected(_)) | None => Err(Parting::Killed),
            Some(state) => Ok(state),
        });
    }
}
