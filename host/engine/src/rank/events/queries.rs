//! What an observer may ask of a rank, and the one way in which it can hold it up.

use std::ops::Range;

use wasmpi_marshal::PeerBuffer;

use crate::communicator::Communicator;
use crate::datatypes::Region;
use crate::operation::Mode;
use crate::rank::Rank;
use crate::request::Waiting;
use crate::transport::Lease;

/// A communicator as one member sees it. On an intercommunicator, *members* count through both
/// groups, in the same order at every rank.
#[derive(Clone, Copy)]
pub struct View<'a>(pub(crate) &'a Communicator);

impl View<'_> {
    /// Tells it from all other communicators.
    pub fn context(self) -> u64 {
        self.0.context
    }

    /// What reports call it. A guest may have chosen that.
    pub fn name(self) -> String {
        self.0.name()
    }

    /// The number of members.
    pub fn members(self) -> u32 {
        self.0.members()
    }

    /// The world ranks of the members on this node.
    pub fn local_ranks(self) -> impl ExactSizeIterator<Item = u32> {
        let members = self.0.node_map.local.iter();
        members.map(move |member| self.0.world_rank(member))
    }

    /// The member that is looking.
    pub fn me(self) -> u32 {
        self.0.me
    }

    /// The members of its own group.
    pub fn own(self) -> Range<u32> {
        self.0.own.clone()
    }

    /// The members that the ranks in its calls refer to.
    pub fn peers(self) -> Range<u32> {
        self.0.peers.clone()
    }

    /// The world rank of a rank in a call, if it is one.
    pub fn world_rank(self, rank: i32) -> Option<u32> {
        self.0.world_rank_of_peer(rank)
    }

    /// The rank by which a call names a world rank, if it can.
    pub fn rank_of(self, world_rank: u32) -> Option<i32> {
        let member = self.0.node_map.members.position(world_rank)?;
        (self.0.peers.contains(&member)).then(|| (member - self.0.peers.start) as i32)
    }

    /// The start and size of the attached buffer that its buffered sends use, if they have one.
    pub fn attached_buffer(self) -> Option<(i64, usize)> {
        self.0.attached.get()
    }

    /// The neighbours of the member that is looking, if it has a topology.
    pub fn neighbors(self) -> Neighbors {
        let Ok(layout) = self.0.layout() else {
            return Neighbors::default();
        };
        let sources = &layout.neighborhood.sources;
        let source = |&slot: &u32| (slot, sources[slot as usize].0 as u32);
        Neighbors {
            sources: sources.len(),
            destinations: layout.neighborhood.destinations.len(),
            sends: layout.sends.clone(),
            receives: layout.receives.iter().map(source).collect(),
        }
    }

    /// Whether any two members differ in representation.
    pub fn is_heterogeneous(self) -> bool {
        self.0.codec.is_heterogeneous()
    }

    /// Whether a rank in a call has another representation than the member that is looking.
    pub fn is_unlike(self, rank: i32) -> bool {
        let encodings = &self.0.encodings;
        let member = self.peers().nth(rank as usize);
        member.is_some_and(|member| encodings.at(member) != encodings.at(self.0.me))
    }
}

/// The blocks of a neighbourhood collective.
#[derive(Default)]
pub struct Neighbors {
    /// The number of slots for incoming blocks, with those of `MPI_PROC_NULL`.
    pub sources: usize,
    /// The same for outgoing blocks.
    pub destinations: usize,
    /// The slot and the rank of each block that leaves. Those of one rank are in their order.
    pub sends: Vec<(u32, u32)>,
    /// The same for each block that comes.
    pub receives: Vec<(u32, u32)>,
}

/// Keeps a request from completing until it is dropped, on any thread.
pub struct Hold {
    _lease: Lease,
}

/// Something that a guest has not given back.
pub enum Holding {
    /// A request whose operation it has not completed.
    Active(Waiting),
    /// An open session.
    Session,
    /// An open file, by its name.
    File(String),
    /// An object, by its noun.
    Object(&'static str),
}

impl Rank {
    /// Makes a request that is being started wait for one more thing.
    pub fn hold(&mut self, request: u32) -> Option<Hold> {
        self.requests.handles.find_mut(request)?.parts += 1;
        let _lease = Lease::new(&self.process.port, request);
        Some(Hold { _lease })
    }

    /// A buffer from the guest, if it is valid.
    pub fn resolve(&self, region: Region) -> Option<PeerBuffer> {
        self.buffer(region).ok().map(Into::into)
    }

    /// The communicator behind a handle.
    pub fn view(&self, communicator: u32) -> Option<View<'_>> {
        Some(View(self.communicators.get(communicator).ok()?))
    }

    /// The communicator of a window.
    pub fn window_view(&self, window: u32) -> Option<View<'_>> {
        Some(View(&self.windows.handles.find(window)?.communicator))
    }

    /// The ranks in a window of a group's members.
    pub fn window_members(&self, window: u32, group: u32) -> Option<Vec<u32>> {
        let members = self.members_of(self.windows.handles.find(window)?, group);
        Some(members.ok()?.iter().collect())
    }

    /// The mode of a request.
    pub fn mode_of(&self, request: u32) -> Option<Mode> {
        Some(self.requests.handles.find(request)?.purpose.mode)
    }

    /// Whether a request has nothing left to do.
    pub fn is_done(&self, request: u32) -> bool {
        (self.requests.handles.find(request)).is_none_or(|request| request.is_done())
    }

    /// Whether a request has been started, and not yet completed by the guest.
    pub fn is_active(&self, request: u32) -> bool {
        (self.requests.handles.find(request)).is_some_and(|request| request.active)
    }

    /// Whether a request has been cancelled.
    pub fn is_cancelled(&self, request: u32) -> bool {
        (self.requests.handles.find(request)).is_some_and(|request| request.status.cancelled)
    }

    /// The number of open sessions, counting that of the world model.
    pub fn open_sessions(&self) -> usize {
        self.sessions.handles.iter().count()
    }

    /// Each handle that the guest holds.
    pub fn holdings(&self) -> Vec<(u32, Holding)> {
        let requests = self.requests.handles.iter();
        let requests = requests.filter(|(_, request)| !request.abandoned);
        let mut holdings: Vec<_> = requests
            .map(|(handle, request)| match request.active {
                true => (handle, Holding::Active(request.purpose.describe())),
                false => (handle, Holding::Object("persistent request")),
            })
            .collect();
        let sessions = self.sessions.handles.iter();
        holdings.extend(sessions.map(|(handle, _)| (handle, Holding::Session)));
        // The one to its parents counts as predefined.
        let parent = self.family.as_ref().map(|family| family.parent.context);
        let communicators = self.communicators.handles.iter();
        let made = communicators.filter(|(_, it)| Some(it.context) != parent);
        let objects = (made.map(|it| (it.0, "communicator")))
            .chain(self.datatypes.handles().map(|it| (it, "datatype")))
            .chain(self.groups.handles.iter().map(|it| (it.0, "group")))
            .chain(self.windows.handles.iter().map(|it| (it.0, "window")));
        holdings.extend(objects.map(|(handle, noun)| (handle, Holding::Object(noun))));
        let files = self.files.handles.iter();
        holdings
            .extend(files.map(|(handle, file)| (handle, Holding::File(file.name().to_owned()))));
        holdings
    }
}
