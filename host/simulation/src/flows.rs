//! Transfers that share links by max-min fairness: none can go faster without slowing one that is
//! no faster than it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use slab::Slab;
use smallvec::SmallVec;

use crate::loads::Loads;

/// The links that a flow crosses, by their indices.
pub(crate) type Route = SmallVec<[usize; 6]>;

/// One direction of a link.
struct Link {
    /// In bytes a nanosecond, as all rates here.
    capacity: f64,
    flows: SmallVec<[usize; 2]>,
    /// While shares are worked out: what is not given away yet, and how many flows still want some.
    spare: f64,
    wanting: usize,
    is_reached: bool,
}

struct Flow<T> {
    cargo: T,
    route: Route,
    /// What was left to carry at `since`, from when it has had `rate`.
    bytes: f64,
    since: u64,
    rate: f64,
    end: u64,
    has_share: bool,
}

/// The flows under way. Times never go back from one call to the next.
pub struct Flows<T> {
    links: Vec<Link>,
    flows: Slab<Flow<T>>,
    ends: BTreeSet<(u64, usize)>,
    /// The links that have gained or lost a flow since shares were last worked out.
    changed: Vec<usize>,
    /// What has been carried, if that is recorded.
    pub(crate) loads: Option<Loads>,
}

impl<T> Flows<T> {
    /// Links with these capacities, in bytes a second.
    pub fn new(capacities: impl IntoIterator<Item = f64>) -> Self {
        let link = |capacity: f64| Link {
            capacity: capacity / 1e9,
            flows: SmallVec::new(),
            spare: 0.0,
            wanting: 0,
            is_reached: false,
        };
        Self {
            links: capacities.into_iter().map(link).collect(),
            flows: Slab::new(),
            ends: BTreeSet::new(),
            changed: Vec::new(),
            loads: None,
        }
    }

    /// Starts to carry `bytes` over a `route` of distinct links, at least one.
    pub fn start(&mut self, now: u64, route: &[usize], bytes: u64, cargo: T) {
        let id = self.flows.insert(Flow {
            cargo,
            route: route.into(),
            bytes: bytes as f64,
            since: now,
            rate: 0.0,
            end: u64::MAX,
            has_share: true,
        });
        for &link in route {
            self.links[link].flows.push(id);
        }
        let links = route.iter().map(|&link| &self.links[link]);
        // Most flows meet no other, and have no shares to work out.
        match links.clone().all(|link| link.flows.len() == 1) {
            true => {
                let rate = links
                    .map(|link| link.capacity)
                    .fold(f64::INFINITY, f64::min);
                self.set_rate(id, rate, now);
            }
            false => self.changed.extend(route),
        }
    }

    /// A time before which no flow ends. It is `now` while shares are out of date.
    pub fn quiet_until(&self, now: u64) -> Option<u64> {
        match self.changed.is_empty() {
            true => self.ends.first().map(|&(end, _)| end),
            false => Some(now),
        }
    }

    /// When the next flow ends. Call it before time moves on from `now`.
    pub fn next_end(&mut self, now: u64) -> Option<u64> {
        if !self.changed.is_empty() {
            self.share(now);
        }
        self.quiet_until(now)
    }

    /// Takes a flow that has ended.
    pub fn pop_ended(&mut self, now: u64) -> Option<T> {
        self.ends.first().filter(|&&(end, _)| end <= now)?;
        let (_, id) = self.ends.pop_first()?;
        let flow = self.flows.remove(id);
        if let Some(loads) = &mut self.loads {
            loads.add(&flow.route, flow.rate, flow.since, flow.end);
        }
        for &index in &flow.route {
            let flows = &mut self.links[index].flows;
            if let Some(place) = flows.iter().position(|&other| other == id) {
                flows.swap_remove(place);
            }
            if !flows.is_empty() {
                self.changed.push(index);
            }
        }
        Some(flow.cargo)
    }

    /// The bytes a nanosecond that each link can carry.
    pub(crate) fn capacities(&self) -> impl ExactSizeIterator<Item = f64> {
        self.links.iter().map(|link| link.capacity)
    }

    /// The bytes a second that a link is carrying.
    pub fn load(&self, link: usize) -> f64 {
        let flows = self.links[link].flows.iter();
        flows.map(|&id| self.flows[id].rate * 1e9).sum()
    }

    /// Gives the flows of the most crowded link equal shares of it, then those of the next.
    fn share(&mut self, now: u64) {
        // The bits of positive numbers sort as the numbers do.
        let fair_share = |link: &Link| (link.spare.max(0.0) / link.wanting as f64).to_bits();
        let mut crowded: BinaryHeap<_> = (self.reach().into_iter())
            .map(|index| Reverse((fair_share(&self.links[index]), index)))
            .collect();
        while let Some(Reverse((share, index))) = crowded.pop() {
            let link = &self.links[index];
            if link.wanting == 0 {
                continue;
            }
            // A link's share only grows as other links hold its flows back.
            if fair_share(link) > share {
                crowded.push(Reverse((fair_share(link), index)));
                continue;
            }
            for place in 0..link.flows.len() {
                self.grant(self.links[index].flows[place], f64::from_bits(share), now);
            }
        }
    }

    /// The links that are joined by flows to one that changed. Their flows lose their shares.
    fn reach(&mut self) -> Vec<usize> {
        let mut reached = Vec::new();
        while let Some(index) = self.changed.pop() {
            let link = &mut self.links[index];
            if link.flows.is_empty() || std::mem::replace(&mut link.is_reached, true) {
                continue;
            }
            (link.spare, link.wanting) = (link.capacity, link.flows.len());
            for &id in &link.flows {
                let flow = &mut self.flows[id];
                if std::mem::take(&mut flow.has_share) {
                    self.changed.extend(&flow.route);
                }
            }
            reached.push(index);
        }
        for &index in &reached {
            self.links[index].is_reached = false;
        }
        reached
    }

    fn grant(&mut self, id: usize, rate: f64, now: u64) {
        let flow = &mut self.flows[id];
        if std::mem::replace(&mut flow.has_share, true) {
            return;
        }
        for &index in &flow.route {
            self.links[index].spare -= rate;
            self.links[index].wanting -= 1;
        }
        self.set_rate(id, rate, now);
    }

    fn set_rate(&mut self, id: usize, rate: f64, now: u64) {
        let flow = &mut self.flows[id];
        if rate != flow.rate {
            self.ends.remove(&(flow.end, id));
            if let Some(loads) = &mut self.loads {
                loads.add(&flow.route, flow.rate, flow.since, now);
            }
            flow.bytes = (flow.bytes - flow.rate * (now - flow.since) as f64).max(0.0);
            (flow.since, flow.rate) = (now, rate);
            flow.end = now.saturating_add((flow.bytes / rate).ceil() as u64);
            self.ends.insert((flow.end, id));
        }
    }
}
