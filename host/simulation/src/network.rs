//! The engine's [`Links`] in virtual time.
//!
//! A frame is carried, and then takes the route's latency. Long data has waited that long for its
//! request to send; a prompt answer and the data itself take none again, so a lone message of
//! any length takes the latency plus its size over the bandwidth. An answer that is late, or that
//! acknowledges a synchronous send, takes its time.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, VecDeque};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use wasmpi_engine::{Arriving, Bulk, FrameError, Handshake, HandshakeStep, Inbox, Links, Node};
use wasmpi_marshal::{Room, Source, Span};

use crate::flows::{Flows, Route};
use crate::loads::Loads;
use crate::platform::Cluster;

/// The indices of a node's two links, and of a group's three after those of all nodes.
const OUT: usize = 0;
const IN: usize = 1;
const BACKBONE: usize = 2;

/// A message that is no longer than this asks to be sent only if its sender waits for the match.
const LONGEST_EAGER: u64 = 64 << 10;

/// What led to a message: a number of the caller's choice, and the time if that is past.
#[derive(Clone, Copy, Debug)]
pub struct Cause {
    /// As it was given to [`Network::set_cause`].
    pub id: u32,
    /// When a rank sent what is now arriving.
    pub sent: Option<u64>,
}

struct Cargo {
    contents: Contents,
    bytes: u64,
    cause: Option<Cause>,
}

enum Contents {
    Frame(Vec<u8>),
    Bulk(Box<dyn Bulk>),
}

/// What travels in order: the frames, or the bulk transfers, from one node to another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Channel {
    from: u32,
    to: u32,
    is_bulk: bool,
}

struct Traffic {
    flows: Flows<Channel>,
    /// What waits on each busy channel. The first is being carried.
    queues: FxHashMap<Channel, VecDeque<Cargo>>,
    /// What has been carried, by the time at which it arrives and then in order.
    arrivals: BTreeMap<(u64, u64), (Channel, Cargo)>,
    carried: u64,
    /// Each request to send that has arrived, by its channel and its number.
    requests: FxHashMap<(Channel, u64), Request>,
    /// When the last answer that is on a channel arrives. Data comes in their order, so none overtakes another.
    answers: FxHashMap<Channel, u64>,
    /// That of whatever is sent now.
    cause: Option<Cause>,
}

#[derive(Clone, Copy)]
enum Request {
    Arrived(u64),
    Synchronous,
}

/// Joins the nodes of a simulated job.
pub struct Network {
    cluster: &'static Cluster,
    /// The group of each host, in few enough bytes to stay in the cache.
    group_of: Vec<u32>,
    now: &'static AtomicU64,
    inboxes: OnceLock<Vec<&'static dyn Inbox>>,
    traffic: Mutex<Traffic>,
}

struct Port(&'static Network, u32);

impl Links for Port {
    fn send(&self, to: u32, header: &[u8], payload: Source<'_>) {
        let mut frame = Vec::with_capacity(header.len() + payload.len());
        frame.extend(header);
        payload.append_to(&mut frame);
        let Self(network, from) = *self;
        let channel = Channel {
            from,
            to,
            is_bulk: false,
        };
        let (traffic, now) = (&mut *network.traffic.lock(), network.now.load(Relaxed));
        let cargo = traffic.cargo(now, Contents::Frame(frame), payload.len());
        let Some(Handshake {
            id,
            step: HandshakeStep::Clear,
        }) = Handshake::of(header)
        else {
            return network.enqueue(traffic, channel, cargo);
        };
        let request = (
            Channel {
                from: to,
                to: from,
                ..channel
            },
            id,
        );
        let latency = || network.route(channel).1;
        let arrival = match traffic.requests.remove(&request) {
            Some(Request::Arrived(at)) => now.saturating_add(latency().min(now - at)),
            Some(Request::Synchronous) => now.saturating_add(latency()),
            None => now,
        };
        let latest = traffic.answers.entry(channel).or_default();
        *latest = arrival.max(*latest);
        let arrival = *latest;
        traffic.arrive(arrival, channel, cargo);
    }

    fn send_bulk(&self, to: u32, bulk: Box<dyn Bulk>) {
        let (&Self(network, from), bytes) = (self, bulk.piece().len());
        let traffic = &mut *network.traffic.lock();
        let cargo = traffic.cargo(network.now.load(Relaxed), Contents::Bulk(bulk), bytes);
        network.enqueue(
            traffic,
            Channel {
                from,
                to,
                is_bulk: true,
            },
            cargo,
        );
    }
}

impl Network {
    /// Links an engine node for each of the cluster's hosts. `now` is the job's clock.
    pub fn join(
        cluster: &'static Cluster,
        nodes: &[&'static Node],
        now: &'static AtomicU64,
    ) -> &'static Self {
        let of_hosts =
            (cluster.hosts.iter()).flat_map(|host| [cluster.groups[host.group].link.bandwidth; 2]);
        let of_groups = cluster.groups.iter().flat_map(|group| {
            let uplink = group.uplink.map(|link| link.bandwidth);
            [uplink, uplink, group.backbone].map(|capacity| capacity.unwrap_or(f64::INFINITY))
        });
        let network: &Self = Box::leak(Box::new(Self {
            cluster,
            group_of: Vec::from_iter(cluster.hosts.iter().map(|host| host.group as u32)),
            now,
            inboxes: OnceLock::new(),
            traffic: Mutex::new(Traffic {
                flows: Flows::new(of_hosts.chain(of_groups)),
                queues: FxHashMap::default(),
                arrivals: BTreeMap::new(),
                carried: 0,
                requests: FxHashMap::default(),
                answers: FxHashMap::default(),
                cause: None,
            }),
        }));
        let link = |(here, node): (u32, &&'static Node)| {
            node.link(Box::leak(Box::new(Port(network, here))))
        };
        network
            .inboxes
            .get_or_init(|| (0..).zip(nodes).map(link).collect());
        network
    }

    /// Marks what is sent from now on, and all that the nodes send because of it.
    pub fn set_cause(&self, id: Option<u32>) {
        self.traffic.lock().cause = id.map(|id| Cause { id, sent: None });
    }

    /// The one that was set, or that of what has been delivered since.
    pub fn cause(&self) -> Option<Cause> {
        self.traffic.lock().cause
    }

    /// Starts to keep what [`Self::take_loads`] gives.
    pub fn record_loads(&self) {
        let flows = &mut self.traffic.lock().flows;
        let links = flows.capacities().len();
        flows.loads = Some(Loads::new(links));
    }

    /// A span of nanoseconds, and for each link that was used its name and the part of its
    /// bandwidth that it carried in each such span.
    pub fn take_loads(&self) -> (u64, Vec<(String, Vec<f64>)>) {
        let flows = &mut self.traffic.lock().flows;
        let Loads { span, bytes } = flows.loads.take().unwrap_or(Loads::new(0));
        let Cluster { groups, hosts, .. } = self.cluster;
        let of_hosts =
            (hosts.iter()).flat_map(|host| ["out", "in"].map(|way| format!("{} {way}", host.name)));
        let ways = ["uplink out", "uplink in", "backbone"];
        let of_groups =
            (groups.iter()).flat_map(|group| ways.map(|way| format!("{} {way}", group.name)));
        let shares = bytes
            .into_iter()
            .zip(flows.capacities())
            .map(|(spans, capacity)| {
                Vec::from_iter(spans.iter().map(|bytes| bytes / (capacity * span as f64)))
            });
        let links = of_hosts.chain(of_groups).zip(shares);
        (
            span,
            links.filter(|(_, shares)| !shares.is_empty()).collect(),
        )
    }

    /// A time before which nothing arrives, unless more is sent.
    pub fn quiet_until(&self) -> Option<u64> {
        let traffic = self.traffic.lock();
        traffic.earliest(traffic.flows.quiet_until(self.now.load(Relaxed)))
    }

    /// When something next happens. The clock may move on to then, and no further.
    pub fn next_event(&self) -> Option<u64> {
        let mut traffic = self.traffic.lock();
        let end = traffic.flows.next_end(self.now.load(Relaxed));
        traffic.earliest(end)
    }

    /// Gives a node the next thing that has arrived by now. False if there is none.
    pub fn deliver(&self) -> Result<bool, FrameError> {
        let Some((channel, cargo)) = self.next_arrival() else {
            return Ok(false);
        };
        let inbox = self.inboxes.wait()[channel.to as usize];
        match cargo.contents {
            Contents::Frame(frame) => inbox.receive(channel.from, &frame)?,
            Contents::Bulk(mut bulk) => {
                let mut piece = Piece(bulk.piece());
                while piece.remaining() > 0 {
                    inbox.receive_piece(channel.from, &mut piece)?;
                }
                let rest = bulk.advance().then(|| (bulk.piece().len(), bulk));
                let traffic = &mut *self.traffic.lock();
                if let Some((bytes, bulk)) = rest {
                    let rest = traffic.cargo(self.now.load(Relaxed), Contents::Bulk(bulk), bytes);
                    traffic.queues.entry(channel).or_default().push_front(rest);
                }
                self.carry_next(traffic, channel);
            }
        }
        Ok(true)
    }

    fn next_arrival(&self) -> Option<(Channel, Cargo)> {
        let (traffic, now) = (&mut *self.traffic.lock(), self.now.load(Relaxed));
        while let Some(channel) = traffic.flows.pop_ended(now) {
            self.finish_carrying(traffic, channel);
            // A bulk transfer's next piece goes first, and is known only once this one is read.
            if !channel.is_bulk {
                self.carry_next(traffic, channel);
            }
        }
        let first = traffic.arrivals.first_entry()?;
        let (channel, cargo) = (first.key().0 <= now).then(|| first.remove())?;
        traffic.cause = cargo.cause;
        if let Contents::Frame(frame) = &cargo.contents
            && let Some(handshake) = Handshake::of(frame)
        {
            traffic.note_arrival(now, channel, handshake);
        }
        Some((channel, cargo))
    }

    fn enqueue(&self, traffic: &mut Traffic, channel: Channel, cargo: Cargo) {
        match traffic.queues.entry(channel) {
            Entry::Occupied(mut queue) => queue.get_mut().push_back(cargo),
            Entry::Vacant(place) => {
                place.insert(VecDeque::from([cargo]));
                self.carry_next(traffic, channel);
            }
        }
    }

    fn carry_next(&self, traffic: &mut Traffic, channel: Channel) {
        while let Some(&Cargo { bytes, .. }) =
            traffic.queues.get(&channel).and_then(VecDeque::front)
        {
            if bytes > 0 {
                return (traffic.flows).start(
                    self.now.load(Relaxed),
                    &self.route(channel).0,
                    bytes,
                    channel,
                );
            }
            self.finish_carrying(traffic, channel);
        }
        traffic.queues.remove(&channel);
    }

    fn finish_carrying(&self, traffic: &mut Traffic, channel: Channel) {
        let latency = if channel.is_bulk {
            0
        } else {
            self.route(channel).1
        };
        if let Some(cargo) = traffic
            .queues
            .get_mut(&channel)
            .and_then(VecDeque::pop_front)
        {
            traffic.arrive(
                self.now.load(Relaxed).saturating_add(latency),
                channel,
                cargo,
            );
        }
    }

    /// The links of a channel, and its latency.
    fn route(&self, Channel { from, to, .. }: Channel) -> (Route, u64) {
        let Cluster { groups, hosts, .. } = self.cluster;
        let [(from, source), (to, target)] =
            [from, to].map(|host| (host as usize, self.group_of[host as usize] as usize));
        let mut route = Route::from_slice(&[2 * from + OUT, 2 * to + IN]);
        let mut latency = groups[source]
            .link
            .latency
            .midpoint(groups[target].link.latency);
        let crossed = [(source, OUT), (target, IN)];
        for &(index, direction) in &crossed[..1 + usize::from(source != target)] {
            let (group, first) = (&groups[index], 2 * hosts.len() + 3 * index);
            route.extend(group.backbone.map(|_| first + BACKBONE));
            if let Some(uplink) = group.uplink.filter(|_| source != target) {
                route.push(first + direction);
                latency += uplink.latency;
            }
        }
        (route, latency)
    }
}

impl Traffic {
    fn cargo(&self, now: u64, contents: Contents, bytes: usize) -> Cargo {
        let stamp = |cause: Cause| Cause {
            sent: cause.sent.or(Some(now)),
            ..cause
        };
        Cargo {
            contents,
            bytes: bytes as u64,
            cause: self.cause.map(stamp),
        }
    }

    fn note_arrival(&mut self, now: u64, channel: Channel, Handshake { id, step }: Handshake) {
        let request = match step {
            HandshakeStep::Request(Some(..=LONGEST_EAGER)) => Request::Synchronous,
            HandshakeStep::Request(_) => Request::Arrived(now),
            HandshakeStep::Clear => {
                if self.answers.get(&channel) <= Some(&now) {
                    self.answers.remove(&channel);
                }
                return;
            }
        };
        self.requests.insert((channel, id), request);
    }

    fn arrive(&mut self, at: u64, channel: Channel, cargo: Cargo) {
        self.carried += 1;
        self.arrivals.insert((at, self.carried), (channel, cargo));
    }

    fn earliest(&self, end_of_flow: Option<u64>) -> Option<u64> {
        let arrival = self.arrivals.keys().next().map(|&(at, _)| at);
        arrival.into_iter().chain(end_of_flow).min()
    }
}

/// What is left of a piece that has arrived whole.
struct Piece<'a>(Span<'a>);

impl Arriving for Piece<'_> {
    fn remaining(&self) -> usize {
        self.0.len()
    }

    fn read(&mut self, room: Room<'_>) -> usize {
        let len = room.copy_from(self.0);
        self.0 = self.0.after(len);
        len
    }
}
