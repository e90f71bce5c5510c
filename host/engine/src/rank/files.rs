//! The calls of `files`.

use std::any::Any;
use std::rc::Rc;
use std::sync::Arc;

use super::Rank;
use super::events::{Event, FileUse, View};
use super::tasks::{Finished, Made};
use crate::collective::{Call, Header};
use crate::communicator::Communicator;
use crate::datatypes::Region;
use crate::error::Result;
use crate::file::{
    Access, AccessMode, DataRepresentation, Direction, File, Location, Position, ViewRequest,
    Whence,
};
use crate::operation::{Mode, Operation};
use crate::request::{Purpose, Step};
use crate::transport::Packet;

const NOT_PERSISTENT: &str = "no call on a file has a persistent form";

/// A read or a write; `files.wit` describes the fields.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct FileAccess {
    pub direction: Direction,
    pub file: u32,
    pub position: Position,
    pub data: Region,
    pub is_collective: bool,
}

impl FileAccess {
    fn operation(&self) -> Operation {
        match (self.direction, self.is_collective, self.position) {
            (Direction::Read, false, _) => Operation::ReadFile,
            (Direction::Write, false, _) => Operation::WriteFile,
            (Direction::Read, true, Position::Shared) => Operation::ReadOrdered,
            (Direction::Write, true, Position::Shared) => Operation::WriteOrdered,
            (Direction::Read, true, _) => Operation::ReadAll,
            (Direction::Write, true, _) => Operation::WriteAll,
        }
    }
}

impl Rank {
    /// `files.open`
    pub fn open_file(
        &mut self,
        communicator: u32,
        location: Arc<dyn Location>,
        access_mode: u32,
    ) -> Result<Step> {
        let parent = self.communicators.get(communicator)?.clone();
        let file = (self.files).prepare(&parent, location, AccessMode::new(access_mode)?)?;
        let header = Header::blocking(Operation::OpenFile);
        self.launch(parent, header, async move |call| {
            file.open(call).await.map(|()| Made::File(file.clone()))
        })
    }

    /// `files.close`
    pub fn close_file(&mut self, handle: u32, mode: Mode) -> Result<Step> {
        mode.require_once(NOT_PERSISTENT)?;
        let file = self.file(handle)?;
        let members = file.communicator.clone();
        let close = async move |call: &Call| file.close(call).await;
        let request = self.launch_in_any_mode(members, Operation::CloseFile, close)?;
        self.files.handles.discard(handle);
        Ok(self.started(request, mode))
    }

    /// `files.delete`
    pub fn delete_file(&mut self, location: Arc<dyn Location>) -> Result<Step> {
        let dispatcher = self.files.dispatcher.clone();
        let delete = async move { dispatcher.delete(location).await.map(|()| 0) };
        self.alone(Operation::DeleteFile, Mode::Blocking, None, delete)
    }

    /// `files.members`
    pub fn file_group(&mut self, file: u32) -> Result<u32> {
        let own = self.file(file)?.communicator.clone();
        self.groups
            .add(own.node_map.members.clone(), Some(own.session.clone()))
    }

    /// `files.size`
    pub fn file_size(&mut self, file: u32) -> Result<Step> {
        self.query(file, Operation::MeasureFile, async |file| file.size().await)
    }

    /// `files.set-size`, or `files.preallocate` if it only `allocates`.
    pub fn resize_file(&mut self, file: u32, size: i64, allocates: bool) -> Result<Step> {
        let size = self.file(file)?.check_size(size)?;
        let operation = match allocates {
            true => Operation::Preallocate,
            false => Operation::ResizeFile,
        };
        self.together(file, operation, async move |file, call| {
            file.resize(call, size, allocates).await
        })
    }

    /// `files.sync`
    pub fn sync_file(&mut self, file: u32) -> Result<Step> {
        self.together(file, Operation::SyncFile, async |file, call| {
            file.sync(call).await
        })
    }

    /// `files.set-atomic`
    pub fn set_atomic(&mut self, file: u32, is_atomic: bool) -> Result<Step> {
        self.together(file, Operation::SetAtomicity, async move |file, call| {
            file.set_atomic(call, is_atomic).await
        })
    }

    /// `files.set-view`
    pub fn set_view(
        &mut self,
        file: u32,
        displacement: Option<i64>,
        (etype, filetype): (u32, u32),
        representation: DataRepresentation,
    ) -> Result<Step> {
        let request = ViewRequest {
            displacement,
            etype: self.datatype(etype)?.clone(),
            filetype: self.datatype(filetype)?.clone(),
            representation,
        };
        self.together(file, Operation::SetView, async move |file, call| {
            call.bytes.set(file.set_view(call, &request).await?);
            Ok(())
        })
    }

    /// `files.read` and `files.write`
    pub fn access_file(&mut self, given: FileAccess, mode: Mode) -> Result<Step> {
        mode.require_once(NOT_PERSISTENT)?;
        // The pointer must not move for an access that is then refused.
        self.requests.handles.reserve()?;
        let (file, data) = (self.file(given.file)?, self.buffer(given.data)?);
        let (members, operation) = (file.communicator.clone(), given.operation());
        let is_blocking = mode == Mode::Blocking;
        let access = Access::new(file, given.direction, given.position, data, is_blocking)?;
        self.tell(Event::File(FileUse {
            file: View(&members),
            direction: given.direction,
            data: &access.data,
            unordered: access.unordered(),
        }));
        if !given.is_collective {
            let run = async move { access.run(None).await };
            return self.alone(operation, mode, Some(members), run);
        }
        self.launch(members, Header::new(operation, mode), async move |call| {
            call.bytes.set(access.run(Some(call)).await?);
            Ok(())
        })
    }

    /// `files.seek`
    pub fn seek(&mut self, file: u32, offset: i64, whence: Whence) -> Result<Step> {
        self.query(file, Operation::Seek, async move |file| {
            file.seek(offset, whence).await
        })
    }

    /// `files.seek-shared`
    pub fn seek_shared(&mut self, file: u32, offset: i64, whence: Whence) -> Result<Step> {
        self.together(file, Operation::SeekShared, async move |file, call| {
            file.seek_shared(call, offset, whence).await
        })
    }

    /// `files.shared-position`
    pub fn shared_position(&mut self, file: u32) -> Result<Step> {
        self.query(file, Operation::SharedPosition, async |file| {
            file.shared_position().await
        })
    }

    /// `files.byte-offset`
    pub fn byte_offset(&self, file: u32, offset: i64) -> Result<i64> {
        Ok(self.file(file)?.byte_offset(offset)? as i64)
    }

    /// What a [`Fault::Stop`](crate::Fault::Stop) of one of its files held. It parks no more until
    /// this is taken.
    pub fn take_stop(&mut self) -> Option<Box<dyn Any + Send>> {
        self.files.dispatcher.take_stop()
    }

    #[inline(never)]
    pub(super) fn accept_file_packet(&mut self, packet: Packet, immediate: &[u8]) {
        if let Some(request) = self.files.dispatcher.accept(packet, immediate) {
            self.poll_task(request);
        }
    }

    fn file(&self, handle: u32) -> Result<Rc<File>> {
        self.files.handles.get(handle).cloned()
    }

    /// A blocking collective on a file.
    fn together(
        &mut self,
        file: u32,
        operation: Operation,
        algorithm: impl AsyncFn(&File, &Call) -> Result<()> + 'static,
    ) -> Result<Step> {
        let (file, header) = (self.file(file)?, Header::blocking(operation));
        self.launch(file.communicator.clone(), header, async move |call| {
            algorithm(&file, call).await
        })
    }

    /// A blocking call whose answer is the `bytes` of its status.
    fn query(
        &mut self,
        file: u32,
        operation: Operation,
        ask: impl AsyncFnOnce(&File) -> Result<u64> + 'static,
    ) -> Result<Step> {
        let file = self.file(file)?;
        let members = Some(file.communicator.clone());
        self.alone(operation, Mode::Blocking, members, async move {
            ask(&file).await
        })
    }

    /// Starts an operation that is no collective. `work` gives the `bytes` of its status.
    fn alone(
        &mut self,
        operation: Operation,
        mode: Mode,
        members: Option<Rc<Communicator>>,
        work: impl Future<Output = Result<u64>> + 'static,
    ) -> Result<Step> {
        // A loop of calls that never wait must still answer the members on other nodes.
        if self.has_mail() {
            self.serve_waiting();
        }
        let request = self.requests.add(Purpose::new(operation, mode, members))?;
        self.spawn(request, || async move {
            let outcome = work.await;
            let bytes = *outcome.as_ref().unwrap_or(&0);
            Finished::new(outcome.map(drop), bytes)
        });
        Ok(self.started(request, mode))
    }
}
