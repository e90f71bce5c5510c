//! One read or write of any form: where it starts, and the stages that its data passes in.

use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;

use wasmpi_marshal::{Buffer, PeerBuffer, Selection, Transcoder};

use super::agreement::from_first;
use super::home::Lock;
use super::packets::wake;
use super::piece::Piece;
use super::{Effort, File, View};
use crate::account::Charge;
use crate::collective::Call;
use crate::error::{Error, Result, error};

/// Data that cannot move in place passes through about this much host memory at a time.
const STAGE_BYTES: usize = 2 << 20;

/// Which way data moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Direction {
    Read,
    Write,
}

impl Direction {
    pub(super) fn verb(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
        }
    }
}

/// Where an access starts; `files.wit` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Position {
    Explicit(i64),
    Individual,
    Shared,
}

/// An access that has been checked, and counts as under way until it is dropped.
pub(crate) struct Access {
    pub(super) file: Rc<File>,
    pub(super) direction: Direction,
    pub(crate) data: Buffer,
    view: View,
    /// Its bytes in the file, unless it has yet to take them from the shared pointer.
    selection: Option<Selection>,
    /// Where the individual pointer was, if a short read should leave it at the end of the file.
    pointer: Option<u64>,
    is_blocking: bool,
}

impl Access {
    /// Moves the individual pointer, if that is where it starts.
    pub(crate) fn new(
        file: Rc<File>,
        direction: Direction,
        position: Position,
        data: Buffer,
        is_blocking: bool,
    ) -> Result<Self> {
        file.require_allowed(direction)?;
        let view = file.view.borrow().clone();
        let start = match position {
            Position::Explicit(offset) => Some(view.position(offset.into())?),
            Position::Individual => Some(file.pointer.get()),
            Position::Shared => None,
        };
        file.accesses.update(|count| count + 1);
        let mut access = Self {
            file,
            direction,
            data,
            view,
            selection: None,
            pointer: None,
            is_blocking,
        };
        if let Some(start) = start {
            access.file.mode.require_random_access()?;
            access.selection = Some(access.select(start)?);
            if position == Position::Individual {
                access.file.pointer.set(start + access.len() as u64);
                access.pointer = is_blocking.then_some(start);
            }
        }
        Ok(access)
    }

    /// Its bytes in the file, unless atomic mode or the shared pointer orders it among the others.
    pub(crate) fn unordered(&self) -> Option<&Selection> {
        (self.selection.as_ref()).filter(|_| !self.file.is_atomic.get())
    }

    /// The bytes that it has in the file. A view with nothing in it reads as an empty file.
    fn len(&self) -> usize {
        if self.direction == Direction::Read && self.view.tiling.is_empty() {
            return 0;
        }
        (self.data.count() * self.data.datatype().size_in(self.view.stored)) as usize
    }

    fn select(&self, position: u64) -> Result<Selection> {
        Ok(self.view.tiling.select(position, self.len())?)
    }

    fn transcoder(&self) -> Transcoder<'_> {
        let memory = self.file.communicator.codec.memory();
        Transcoder::new(self.data.datatype(), memory, self.view.stored)
    }

    pub(super) fn effort(&self, bytes: usize) -> Effort {
        let is_blocking = self.is_blocking;
        Effort { bytes, is_blocking }
    }

    /// Does it, together with the other members if it has a `call`. Gives the bytes of memory that
    /// it moved.
    pub(crate) async fn run(&self, call: Option<&Call>) -> Result<u64> {
        let (file, len) = (&self.file, self.len() as u64);
        let selection = match (&self.selection, call) {
            (Some(selection), _) => selection.clone(),
            (None, None) => self.select(file.advance_shared(len).await)?,
            (None, Some(call)) => (self.select(file.advance_in_order(call, len).await?))
                .unwrap_or_else(|error| {
                    call.note(error);
                    Selection::EMPTY
                }),
        };
        // With no other member there is nothing to merge with.
        let call = call.filter(|_| file.communicator.members() > 1);
        let moved = if file.is_atomic.get() {
            // The members' accesses take effect one after another, so they cannot merge.
            let (bytes, is_exclusive) = (selection.span(), self.direction == Direction::Write);
            file.lock(Lock {
                bytes,
                is_exclusive,
            })
            .await;
            let moved = self.transfer(&selection, None).await;
            file.unlock();
            moved?
        } else {
            self.transfer(&selection, call).await?
        };
        if let Some(start) = self.pointer {
            file.pointer.set(start + moved as u64);
        }
        Ok(self.transcoder().held_len(moved) as u64)
    }

    /// Gives the bytes of the file that it moved. A member that fails or has no more goes on with
    /// empty stages for as long as another has data.
    async fn transfer(&self, selection: &Selection, call: Option<&Call>) -> Result<usize> {
        let (mut done, mut rest, mut failure) = (0, selection.clone(), None);
        for round in 0.. {
            let stage = self.stage(&rest, done).unwrap_or_else(|error| {
                (failure, rest) = (Some(error), Selection::EMPTY);
                Stage::direct(Piece::empty())
            });
            let (piece, len) = (&stage.piece, stage.piece.len());
            let (moved, others_go_on) = match call {
                Some(call) => self.merge(call, round, piece, len < rest.len()).await?,
                None => (self.transfer_alone(piece).await, false),
            };
            let moved = moved.and_then(|moved| self.unstage(&stage, done, moved).map(|()| moved));
            let moved = moved.unwrap_or_else(|error| {
                failure.get_or_insert(error);
                0
            });
            done += moved;
            rest = rest.slice(if moved == len { len } else { usize::MAX }, usize::MAX);
            if rest.is_empty() && !others_go_on {
                break;
            }
        }
        failure.map_or(Ok(done), Err)
    }

    pub(super) async fn transfer_alone(&self, piece: &Piece) -> Result<usize> {
        if piece.len() == 0 {
            return Ok(0);
        }
        let (piece, direction) = (piece.clone(), self.direction);
        let effort = self.effort(piece.len());
        let transfer = move |file: &dyn super::Storage| piece.transfer(file, direction);
        self.file.perform(direction.verb(), effort, transfer).await
    }

    /// The next stage of `rest`, after `done` bytes: all of it, if the data can move in place.
    fn stage(&self, rest: &Selection, done: usize) -> Result<Stage> {
        let transcoder = self.transcoder();
        let is_reachable = self.direction == Direction::Write
            || PeerBuffer::from(self.data.clone()).writable().is_some();
        if rest.is_empty() || transcoder.is_copy() && is_reachable {
            return Ok(Stage::direct(Piece::new(rest.clone(), self.data.clone())));
        }
        let selection = rest.slice(0, STAGE_BYTES.next_multiple_of(transcoder.period()));
        let account = self.file.communicator.process.account;
        let charge = account.charge(selection.len())?;
        let copy = Buffer::from_vec(vec![0; selection.len()]);
        if self.direction == Direction::Write {
            (transcoder.encode(&self.data, done, &copy))
                .map_err(|cause| self.unconverted(&cause))?;
        }
        Ok(Stage {
            piece: Piece::new(selection, copy),
            copy: Some(charge),
        })
    }

    fn unstage(&self, stage: &Stage, done: usize, moved: usize) -> Result<()> {
        if self.direction == Direction::Write || stage.copy.is_none() {
            return Ok(());
        }
        let read = stage.piece.source().slice(0, moved);
        (self.transcoder().decode(read, done, &self.data)).map_err(|cause| self.unconverted(&cause))
    }

    fn unconverted(&self, cause: &wasmpi_marshal::Error) -> Error {
        let (verb, name) = (self.direction.verb(), self.file.name());
        error!(CONVERSION, "cannot {verb} {name}: {cause}")
    }
}

struct Stage {
    piece: Piece,
    /// What it costs, if its data is a copy.
    copy: Option<Charge>,
}

impl Stage {
    fn direct(piece: Piece) -> Self {
        Self { piece, copy: None }
    }
}

impl Drop for Access {
    fn drop(&mut self) {
        let file = &self.file;
        file.accesses.update(|count| count - 1);
        if file.accesses.get() == 0 {
            for request in file.awaiting_accesses.take() {
                wake(file.communicator.process.port.endpoint, request);
            }
        }
    }
}

impl File {
    /// Returns once none of the rank's accesses is under way.
    pub(super) async fn finish_accesses(&self) {
        poll_fn(|_| {
            if self.accesses.get() == 0 {
                return Poll::Ready(());
            }
            let (mut awaiting, request) = (self.awaiting_accesses.borrow_mut(), self.running());
            if awaiting.last() != Some(&request) {
                awaiting.push(request);
            }
            Poll::Pending
        })
        .await;
    }

    /// Moves the shared pointer past every member's bytes, and gives where the caller's start.
    async fn advance_in_order(&self, call: &Call, bytes: u64) -> Result<u64> {
        let running_totals = |all: Vec<u64>| {
            let totals = all.into_iter().scan(0, |total: &mut u64, bytes| {
                *total = total.saturating_add(bytes);
                Some(*total)
            });
            Ok([0].into_iter().chain(totals).collect::<Vec<_>>())
        };
        let before = call.agree(&bytes, running_totals).await?;
        let advance = async { Ok(self.local.home.advance(before[before.len() - 1])) };
        let start = from_first(call, advance).await?;
        Ok(start.saturating_add(before[self.communicator.me as usize]))
    }
}
