//! Links in memory. They hold traffic back for a random while, let frames overtake loans, and give
//! a loan's bytes in random amounts, but keep the orders that `Links` promises.

use std::collections::{BTreeMap, VecDeque};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use parking_lot::Mutex;
use wasmpi_engine::{Arriving, Inbox, Links, Loan, MAX_FRAME, MAX_PIECE, Node};
use wasmpi_marshal::{Room, Source};

pub struct Network {
    nodes: Vec<&'static Node>,
    inboxes: OnceLock<Vec<&'static dyn Inbox>>,
    /// By sender and receiver. Idle links are left out.
    under_way: Mutex<BTreeMap<(u32, u32), Link>>,
    sent: Vec<AtomicUsize>,
    delivering: Mutex<()>,
}

#[derive(Default)]
struct Link {
    frames: VecDeque<Vec<u8>>,
    /// Each with how much of its piece has been read.
    loans: VecDeque<(Box<dyn Loan>, usize)>,
}

struct Port(&'static Network, u32);

impl Links for Port {
    fn send(&self, node: u32, header: &[u8], payload: Source<'_>) {
        let mut frame = header.to_vec();
        payload.append_to(&mut frame);
        assert!(frame.len() <= MAX_FRAME);
        self.0.sent[self.1 as usize].fetch_add(1, Relaxed);
        self.0
            .with_link((self.1, node), |link| link.frames.push_back(frame));
    }

    fn lend(&self, node: u32, loan: Box<dyn Loan>) {
        self.0.sent[self.1 as usize].fetch_add(1, Relaxed);
        self.0
            .with_link((self.1, node), |link| link.loans.push_back((loan, 0)));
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
    pub fn join(nodes: &[&'static Node]) -> &'static Self {
        let network: &Self = Box::leak(Box::new(Self {
            nodes: nodes.to_vec(),
            inboxes: OnceLock::new(),
            under_way: Mutex::default(),
            sent: nodes.iter().map(|_| AtomicUsize::new(0)).collect(),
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

    pub fn inbox(&self, node: u32) -> &'static dyn Inbox {
        self.inboxes.wait()[node as usize]
    }

    fn with_link<T>(&self, ends: (u32, u32), change: impl FnOnce(&mut Link) -> T) -> T {
        change(self.under_way.lock().entry(ends).or_default())
    }

    pub fn deliver_some(&self, random: &mut Rng) {
        let Some(_alone) = self.delivering.try_lock() else {
            return;
        };
        let mut under_way = self.under_way.lock();
        under_way.retain(|_, link| !link.frames.is_empty() || !link.loans.is_empty());
        let busy: Vec<_> = under_way.keys().copied().collect();
        drop(under_way);
        for ends in busy {
            while random.u8(..4) > 0 {
                if random.bool() {
                    self.deliver_bytes(ends, random);
                } else if let Some(frame) = self.with_link(ends, |link| link.frames.pop_front()) {
                    self.inbox(ends.1).receive(ends.0, &frame).unwrap();
                }
            }
        }
    }

    fn deliver_bytes(&self, ends: (u32, u32), random: &mut Rng) {
        let Some((mut loan, read)) = self.with_link(ends, |link| link.loans.pop_front()) else {
            return;
        };
        let (len, rest) = (loan.piece().len(), loan.piece().after(read));
        assert!((1..=MAX_PIECE).contains(&len));
        let mut arrived = vec![0; random.usize(..2 * len).min(rest.len())];
        rest.copy_to(&mut arrived);
        let mut piece = Piece {
            arrived: &arrived,
            remaining: rest.len(),
        };
        self.inbox(ends.1)
            .receive_piece(ends.0, &mut piece)
            .unwrap();
        if piece.remaining > 0 || loan.advance() {
            self.with_link(ends, |link| {
                link.loans.push_front((loan, (len - piece.remaining) % len))
            });
        }
    }

    /// Delivers all that is under way, and returns how many frames and loans each node has sent.
    pub fn frames_sent(&self) -> Vec<usize> {
        let mut random = Rng::with_seed(0);
        while !self.under_way.lock().is_empty() {
            self.deliver_some(&mut random);
        }
        let sum = |count: fn(&Node) -> u64| self.nodes.iter().map(|node| count(node)).sum::<u64>();
        assert_eq!(
            sum(Node::frames_sent),
            sum(Node::frames_received),
            "deadlock detection rests on these counts"
        );
        self.sent.iter().map(|sent| sent.load(Relaxed)).collect()
    }
}
