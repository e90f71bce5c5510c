//! Making and freeing windows, and the local calls on them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::RwLock;
use wasmpi_marshal::Buffer;

use super::Window;
use super::site::{Exposure, Segment};
use crate::collective::{Call, Header};
use crate::communicator::NAME_CHARACTERS;
use crate::error::{Result, error, require};
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::{Made, Step};
use crate::sessions::Session;

/// What the host holds for one attached region.
const REGION_OVERHEAD: usize = 128;

impl Rank {
    /// `windows.create`
    pub fn create_window(
        &mut self,
        base: i64,
        size: i64,
        unit: i64,
        communicator: u32,
    ) -> Result<Step> {
        require!(
            unit > 0,
            DISP,
            "the displacement unit is {unit}, and must be 1 or more"
        );
        let bytes = self.exposable(base, size)?;
        self.expose(Exposure::Fixed { bytes, unit }, communicator)
    }

    /// `windows.create-dynamic`
    pub fn create_dynamic_window(&mut self, communicator: u32) -> Result<Step> {
        self.expose(Exposure::Dynamic(RwLock::default()), communicator)
    }

    fn exposable(&self, base: i64, size: i64) -> Result<Buffer> {
        match usize::try_from(size) {
            Ok(0) => Ok(Buffer::empty()),
            Ok(size) => self.process.bytes(base, size),
            Err(_) => Err(error!(SIZE, "the size is {size}, and must be 0 or more")),
        }
    }

    fn expose(&mut self, memory: Exposure, parent: u32) -> Result<Step> {
        self.windows.reserve()?;
        self.requests.reserve()?;
        let (process, parent) = (&self.process, self.communicator(parent)?.clone());
        parent.require_intra()?;
        let context = parent.derive_context(parent.sequence.get(), 0);
        let communicator = parent
            .child(parent.shape(context), Operation::CreateWindow, None)?
            .expect("the caller is a member");
        let description = format!("a window on {}", parent.name());
        communicator.rename(description.clone());
        let held = 2 * size_of::<Window>() + size_of::<Segment>();
        let charge = process.endpoint.account.charge(held)?;

        let local = &communicator.roster.local;
        let site = process.node.sites.join(context, local.len());
        let segment = Segment {
            member: communicator.me,
            endpoint: process.endpoint,
            codec: communicator.codec,
            memory,
            freed: AtomicBool::new(false),
        };
        let slot = (local.position(communicator.me))
            .and_then(|position| site.segments.get(position as usize));
        require!(
            slot.is_some_and(|slot| slot.set(segment).is_ok()),
            NOT_SAME,
            "the ranks disagree on the members of {}",
            parent.name()
        );
        let window = Rc::new(Window {
            communicator,
            site,
            epochs: RefCell::default(),
            unfinished: RefCell::default(),
            arriving: RefCell::default(),
            granted: Cell::new(false),
            waiter: Cell::new(None),
            accesses: Cell::new(0),
            is_lingering: Cell::new(false),
            description,
            _charge: charge,
        });
        // Members that leave the barrier first may send before this one has left it.
        let exposed = &process.exposed.0;
        exposed.borrow_mut().insert(context, Rc::downgrade(&window));
        let header = Header::new(Operation::CreateWindow, Mode::Blocking);
        self.launch(parent, header, async move |call| {
            call.synchronize().await?;
            Ok(Made::Window(window.clone()))
        })
    }

    /// `windows.free`
    pub fn free_window(&mut self, handle: u32, mode: Mode) -> Result<Step> {
        require!(
            mode != Mode::Persistent,
            ARG,
            "a window cannot be freed persistently"
        );
        let window = self.enter_window(handle)?;
        window.epochs.borrow().require_none("free the window")?;
        // Members may differ in mode, so the header hides it.
        let header = Header::new(Operation::FreeWindow, Mode::Nonblocking);
        // The task keeps the window, which others may access until they too are here.
        let step = self.launch(window.communicator.clone(), header, async move |call| {
            let _exposed = &window;
            call.synchronize().await.map(|()| Made::Nothing)
        })?;
        self.windows.discard(handle);
        let Step::Return(pending) = step else {
            return Ok(step);
        };
        self.request(pending.value()).purpose.mode = Mode::Blocking;
        Ok(self.started(pending.value(), mode))
    }

    /// Keeps a session from closing while others may still access a window that it has not freed.
    pub(crate) fn linger_for_windows(&mut self, session: &Rc<Session>) -> Result<()> {
        let windows = self.windows.iter().map(|(_, window)| window);
        let unfreed: Vec<_> = windows
            .filter(|window| Rc::ptr_eq(&window.communicator.session, session))
            .filter(|window| !window.is_lingering.replace(true))
            .cloned()
            .collect();
        for window in unfreed {
            // A context of its own, so that it is never taken for a call that the program made.
            let own = &window.communicator;
            let shape = own.shape(own.derive_context(0, 1));
            let meeting = own
                .child(shape, Operation::CreateWindow, None)?
                .expect("the caller is a member");
            meeting.rename(format!("{}, which was not freed", window.name()));
            let header = Header::new(Operation::CloseSession, Mode::Nonblocking);
            let meet = async |call: &Call| call.synchronize().await.map(|()| Made::Nothing);
            if let Step::Return(pending) = self.launch(meeting, header, meet)? {
                self.request(pending.value()).purpose.mode = Mode::Blocking;
                self.free_request(pending.value())?;
            }
        }
        Ok(())
    }

    /// `windows.attach`
    pub fn attach(&mut self, base: i64, size: i64, window: u32) -> Result<()> {
        let segment = self.windows.get(window)?.own_segment();
        segment.regions()?;
        let charge = segment.endpoint.account.charge(REGION_OVERHEAD)?;
        segment.attach(base, self.exposable(base, size)?, charge)
    }

    /// `windows.detach`
    pub fn detach(&mut self, base: i64, window: u32) -> Result<()> {
        let window = self.enter_window(window)?;
        let region = window.own_segment().regions()?.write().remove(&base);
        require!(
            region.is_some(),
            RMA_ATTACH,
            "no memory is attached to {} at {base:#x}",
            window.name()
        );
        Ok(())
    }

    /// `windows.members`
    pub fn window_group(&mut self, window: u32) -> Result<u32> {
        let communicator = &self.windows.get(window)?.communicator;
        let members = communicator.roster.members.clone();
        self.add_group(members, Some(communicator.session.clone()))
    }

    /// `windows.set-name`
    pub fn name_window(&mut self, window: u32, name: &str) -> Result<()> {
        let window = self.windows.get(window)?;
        window.communicator.rename(match name {
            "" => window.description.clone(),
            name => name.chars().take(NAME_CHARACTERS).collect(),
        });
        Ok(())
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        self.own_segment().freed.store(true, Ordering::Relaxed);
        let exposed = &self.communicator.process.exposed.0;
        exposed.borrow_mut().remove(&self.communicator.context);
    }
}
