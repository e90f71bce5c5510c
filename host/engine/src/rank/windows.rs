//! The calls of `windows` that make, free and describe a window.

use std::rc::Rc;

use super::Rank;
use super::tasks::Made;
use crate::abi::PROC_NULL;
use crate::collective::{Call, Header};
use crate::communicator::Communicator;
use crate::error::Result;
use crate::operation::{Mode, Operation};
use crate::request::Step;
use crate::sessions::Session;
use crate::window::{Exposure, MakeShared, Part, SharedRequest, Window};

impl Rank {
    /// `windows.create`
    pub fn create_window(
        &mut self,
        base: i64,
        size: i64,
        unit: i64,
        communicator: u32,
    ) -> Result<Step> {
        let memory = Exposure::fixed(&self.process, base, size, unit)?;
        self.expose(memory, communicator)
    }

    /// `windows.create-dynamic`
    pub fn create_dynamic_window(&mut self, communicator: u32) -> Result<Step> {
        self.expose(Exposure::dynamic(), communicator)
    }

    fn expose(&mut self, memory: Exposure, parent: u32) -> Result<Step> {
        let (parent, window) = self.prepare_window(parent)?;
        window.expose(memory)?;
        let header = Header::blocking(Operation::CreateWindow);
        self.launch(parent, header, async move |call| {
            call.synchronize().await?;
            Ok(Made::Window(window.clone()))
        })
    }

    /// `windows.allocate-shared`, with what makes the memory.
    pub fn allocate_shared(
        &mut self,
        request: SharedRequest,
        parent: u32,
        make: MakeShared,
    ) -> Result<Step> {
        let (parent, window) = self.prepare_window(parent)?;
        window.check_shared(request)?;
        let header = Header::blocking(Operation::AllocateShared);
        self.launch(parent, header, async move |call| {
            window.share(call, request, make).await?;
            Ok(Made::Window(window.clone()))
        })
    }

    fn prepare_window(&mut self, parent: u32) -> Result<(Rc<Communicator>, Rc<Window>)> {
        self.requests.handles.reserve()?;
        let parent = self.communicators.get(parent)?.clone();
        let window = self.windows.prepare(&parent)?;
        Ok((parent, window))
    }

    /// `windows.shared-domain`
    pub fn shared_domain(&self) -> u32 {
        let placement = self.process.node.placement();
        match self.memory().is_writable_by_peers() {
            true => placement.here(),
            false => placement.nodes() + self.world_rank(),
        }
    }

    /// `windows.shared-part`
    pub fn shared_part(&self, rank: i32, window: u32) -> Result<Part> {
        let window = self.windows.handles.get(window)?;
        let member = (rank != PROC_NULL).then(|| window.member(rank));
        window.part(member.transpose()?)
    }

    /// `windows.free`
    pub fn free_window(&mut self, handle: u32, mode: Mode) -> Result<Step> {
        mode.require_once("a window cannot be freed persistently")?;
        let window = self.windows.get(handle)?.clone();
        window.enter_free()?;
        let members = window.communicator.clone();
        let free = async move |call: &Call| window.free(call).await;
        let request = self.launch_in_any_mode(members, Operation::FreeWindow, free)?;
        self.windows.handles.discard(handle);
        Ok(self.started(request, mode))
    }

    /// Keeps a session from closing while others may still access a window that it has not freed.
    pub(crate) fn linger_for_windows(&mut self, session: &Rc<Session>) -> Result<()> {
        let windows = self.windows.handles.iter().map(|(_, window)| window);
        let unfreed = windows
            .filter(|window| Rc::ptr_eq(&window.communicator.session, session))
            .filter_map(|window| window.linger().transpose());
        for members in unfreed.collect::<Result<Vec<_>>>()? {
            let meet = async |call: &Call| call.synchronize().await;
            let request = self.launch_in_any_mode(members, Operation::CloseSession, meet)?;
            self.free_request(request)?;
        }
        Ok(())
    }

    /// `windows.attach`
    pub fn attach(&mut self, base: i64, size: i64, window: u32) -> Result<()> {
        let segment = self.windows.handles.get(window)?.own_segment();
        segment.attach(&self.process, base, size)
    }

    /// `windows.detach`
    pub fn detach(&mut self, base: i64, window: u32) -> Result<()> {
        self.windows.handles.get(window)?.own_segment().detach(base)
    }

    /// `windows.members`
    pub fn window_group(&mut self, window: u32) -> Result<u32> {
        let own = &self.windows.handles.get(window)?.communicator;
        self.groups
            .add(own.node_map.members.clone(), Some(own.session.clone()))
    }

    /// `windows.set-name`
    pub fn name_window(&mut self, window: u32, name: &str) -> Result<()> {
        self.windows.handles.get(window)?.rename(name);
        Ok(())
    }
}
