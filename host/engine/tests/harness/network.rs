//! Links in memory. They hold traffic back for a random while, let frames overtake bulk data, give
//! that in random amounts, but keep the orders that `Links` promises. On request they
//! also damage frames.

use std::collections::{BTreeMap, VecDeque};
use std::sync::OnceLock;

use fastrand::Rng;
use parking_lot::Mutex;
use wasmpi_engine::{Arriving, Bulk, FrameError, Inbox, Links, MAX_FRAME, MAX_PIECE, Node};
use wasmpi_marshal::{Room, Source};

pub struct Network {
    nodes: Vec<&'static Node>,
    inboxes: OnceLock<Vec<&'static dyn Inbox>>,
    /// By sender and receiver. Idle links are left out.
    under_way: Mutex<BTreeMap<(u32, u32), Link>>,
    sent: Vec<Mutex<Sent>>,
    damages_frames: bool,
    delivering: Mutex<()>,
}

/// What one node has sent.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sent {
    /// Frames and bulk transfers.
    pub messages: usize,
    pub bytes: usize,
    /// How often its receiver said that no node would send such a thing.
    pub refused: usize,
}

#[derive(Default)]
struct Link {
    frames: VecDeque<Vec<u8>>,
    /// Each with how much of its piece has been read.
    bulks: VecDeque<(Box<dyn Bulk>, usize)>,
}

struct Port(&'static Network, u32);

impl Links for Port {
    fn send(&self, node: u32, header: &[u8], payload: Source<'_>) {
        let mut frame = header.to_vec();
        payload.append_to(&mut frame);
        assert!(frame.len() <= MAX_FRAME);
        self.0.count(self.1, 1, frame.len());
        self.0
            .with_link((self.1, node), |link| link.frames.push_back(frame));
    }

    fn send_bulk(&self, node: u32, bulk: Box<dyn Bulk>) {
        self.0.count(self.1, 1, 0);
        self.0
            .with_link((self.1, node), |link| link.bulks.push_back((bulk, 0)));
    }
}

struct Piece<'a> {
    arrived: &'a [u8],
    remaining: usize,
}

impl Arriving for Piece<'_> {
    fn remaining(&self) -> usize {
        self.remaining
    }

    fn read(&mut self, mut room: Room<'_>) -> usize {
        let got = room.fill(self.arrived);
        (self.arrived, self.remaining) = (&self.arrived[got..], self.remaining - got);
        got
    }
}

impl Network {
    pub fn join(nodes: &[&'static Node], damages_frames: bool) -> &'static Self {
        let network: &Self = Box::leak(Box::new(Self {
            nodes: nodes.to_vec(),
            inboxes: OnceLock::new(),
            under_way: Mutex::default(),
            sent: nodes.iter().map(|_| Mutex::default()).collect(),
            damages_frames,
            delivering: Mutex::new(()),
        }));
        let link = |(here, node): (u32, &&'static Node)| {
            node.link(Box::leak(Box::new(Port(network, here))))
        };
        network
            .inboxes
            .get_or_init(|| (0..).zip(nodes).map(link).collect());
        network
    }

    fn count(&self, from: u32, messages: usize, bytes: usize) {
        let sent = &mut *self.sent[from as usize].lock();
        sent.messages += messages;
        sent.bytes += bytes;
    }

    /// Hands something to the receiver of a link, unless that has given up on the sender.
    fn hand_over(
        &self,
        (from, to): (u32, u32),
        give: impl FnOnce(&dyn Inbox) -> Result<(), FrameError>,
    ) -> bool {
        let sent = &self.sent[from as usize];
        if sent.lock().refused > 0 {
            return false;
        }
        let result = give(self.inboxes.wait()[to as usize]);
        assert!(self.damages_frames || result.is_ok(), "{result:?}");
        sent.lock().refused += usize::from(result.is_err());
        result.is_ok()
    }

    pub fn is_idle(&self) -> bool {
        self.under_way.lock().is_empty()
    }

    fn with_link<T>(&self, ends: (u32, u32), change: impl FnOnce(&mut Link) -> T) -> T {
        change(self.under_way.lock().entry(ends).or_default())
    }

    pub fn deliver_some(&self, random: &mut Rng) {
        let Some(_alone) = self.delivering.try_lock() else {
            return;
        };
        let mut under_way = self.under_way.lock();
        under_way.retain(|_, link| !link.frames.is_empty() || !link.bulks.is_empty());
        let busy: Vec<_> = under_way.keys().copied().collect();
        drop(under_way);
        for ends in busy {
            while random.u8(..4) > 0 {
                if random.bool() {
                    self.deliver_bytes(ends, random);
                } else if let Some(mut frame) = self.with_link(ends, |link| link.frames.pop_front())
                {
                    if self.damages_frames && random.u8(..8) == 0 {
                        self.damage(&mut frame, ends, random);
                    }
                    self.hand_over(ends, |inbox| inbox.receive(ends.0, &frame));
                }
            }
        }
    }

    fn damage(&self, frame: &mut Vec<u8>, ends: (u32, u32), random: &mut Rng) {
        // Headers come first: the frame's own, and then that of a collective's first block.
        let place = random.usize(..frame.len().min(80));
        match random.u8(..8) {
            0 => frame.truncate(random.usize(..frame.len())),
            1 => frame.extend((0..random.u8(1..40)).map(|_| random.u8(..))),
            2 => self.with_link(ends, |link| link.frames.push_back(frame.clone())),
            // The other fields of a header often make sense under another kind.
            5 => frame[0] = random.u8(..12),
            3 => frame[random.usize(..3).min(place)] = random.u8(..32),
            4 => frame[place] = [0, 1, 0x80, 0xff][random.usize(..4)],
            _ => frame[place] ^= 1 << random.u8(..8),
        }
    }

    fn deliver_bytes(&self, ends: (u32, u32), random: &mut Rng) {
        let Some((mut bulk, read)) = self.with_link(ends, |link| link.bulks.pop_front()) else {
            return;
        };
        let (len, rest) = (bulk.piece().len(), bulk.piece().after(read));
        assert!((1..=MAX_PIECE).contains(&len));
        let mut arrived = vec![0; random.usize(..2 * len).min(rest.len())];
        rest.copy_to(&mut arrived);
        let mut piece = Piece {
            arrived: &arrived,
            remaining: rest.len(),
        };
        if !self.hand_over(ends, |inbox| inbox.receive_piece(ends.0, &mut piece)) {
            return;
        }
        self.count(ends.0, 0, rest.len() - piece.remaining);
        if piece.remaining > 0 || bulk.advance() {
            self.with_link(ends, |link| {
                link.bulks.push_front((bulk, (len - piece.remaining) % len))
            });
        }
    }

    /// Delivers all that is under way, and returns what each node has sent.
    pub fn drain(&self) -> Vec<Sent> {
        let mut random = Rng::with_seed(0);
        while !self.is_idle() {
            self.deliver_some(&mut random);
        }
        let sum = |count: fn(&Node) -> u64| self.nodes.iter().map(|node| count(node)).sum::<u64>();
        assert!(
            self.damages_frames || sum(Node::frames_sent) == sum(Node::frames_received),
            "deadlock detection rests on these counts"
        );
        self.sent.iter().map(|sent| *sent.lock()).collect()
    }
}
