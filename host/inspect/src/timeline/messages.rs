//! Pairs sends with receives, and uses the pairs to set the nodes' clocks against each other.

use rustc_hash::FxHashMap;

use super::lane::{Call, Lane, Transfer};

/// A delay passes through one node a round. Clocks that drift would never settle.
const MOST_ALIGNING_ROUNDS: usize = 16;

/// A send, and where it was received. Lanes and calls are given by their indices.
pub(super) struct Message {
    pub(super) from: u32,
    pub(super) send: Transfer,
    pub(super) receipt: Option<(u32, u32)>,
}

impl Message {
    /// The sending call and the receiving call.
    pub(super) fn calls<'a>(&self, lanes: &'a [Lane]) -> Option<(&'a Call, &'a Call)> {
        let (to, call) = self.receipt?;
        Some((
            &lanes[self.from as usize].calls[self.send.call as usize],
            &lanes[to as usize].calls[call as usize],
        ))
    }
}

/// Takes the lanes' transfers. Messages with one sender, receiver, communicator and tag match in
/// the order in which they were sent, so no node needs to know another's numbers for them.
pub(super) fn pair(lanes: &mut [Lane]) -> Vec<Message> {
    let envelope = |transfer: &Transfer| (transfer.peer, transfer.context, transfer.tag);
    let mut lane_of = FxHashMap::default();
    for (index, lane) in (0..).zip(&mut *lanes) {
        lane.sends.sort_by_key(envelope);
        lane.receives.sort_by_key(envelope);
        lane_of.insert(lane.rank, index);
    }
    let mut messages = Vec::new();
    for from in 0..lanes.len() {
        let sends = std::mem::take(&mut lanes[from].sends);
        let sender = &lanes[from];
        for alike in sends.chunk_by(|one, next| envelope(one) == envelope(next)) {
            let wanted = (sender.rank, alike[0].context, alike[0].tag);
            let receiver = lane_of
                .get(&alike[0].peer)
                .map(|&to| (to, &lanes[to as usize]));
            let mut receipts = receiver.into_iter().flat_map(|(to, lane)| {
                let first = lane
                    .receives
                    .partition_point(|other| envelope(other) < wanted);
                lane.receives[first..]
                    .iter()
                    .take_while(move |other| envelope(other) == wanted)
                    .map(move |receive| lane.call_of(receive).map(|_| (to, receive.call)))
            });
            let paired = alike.iter().map(|&send| Message {
                from: from as u32,
                send,
                receipt: receipts.next().flatten(),
            });
            messages.extend(paired.filter(|message| sender.call_of(&message.send).is_some()));
        }
    }
    lanes.iter_mut().for_each(|lane| lane.receives = Vec::new());
    messages
}

/// Nodes start their clocks at about the same time. This delays each as little as it takes for no
/// message to be received before it was sent. Gives the delay of the first node.
pub(super) fn align(
    lanes: &mut [Lane],
    messages: &[Message],
    node_of: impl Fn(u32) -> usize,
) -> u64 {
    let mut earliness: FxHashMap<(usize, usize), i128> = FxHashMap::default();
    for message in messages {
        let nodes = (
            node_of(lanes[message.from as usize].rank),
            node_of(message.send.peer),
        );
        if let Some((send, receive)) = message.calls(lanes).filter(|_| nodes.0 != nodes.1) {
            let early = i128::from(send.start) - i128::from(receive.end);
            let most = earliness.entry(nodes).or_insert(early);
            *most = early.max(*most);
        }
    }
    let mut delays: FxHashMap<usize, i128> = FxHashMap::default();
    for (&(from, to), early) in (0..MOST_ALIGNING_ROUNDS).flat_map(|_| &earliness) {
        let needed = delays.get(&from).unwrap_or(&0) + early;
        let delay = delays.entry(to).or_default();
        *delay = needed.max(*delay);
    }
    for lane in lanes {
        if let Some(&delay) = delays.get(&node_of(lane.rank)) {
            lane.delay(delay as u64);
        }
    }
    delays.get(&0).map_or(0, |&delay| delay as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A lane whose calls start at these times, and each send or receive with that tag.
    fn lane(rank: u32, calls: &[(u64, bool, i32)]) -> Lane {
        let mut lane = Lane {
            rank,
            ..Lane::default()
        };
        for (call, &(start, sends, tag)) in (0..).zip(calls) {
            lane.begin_call(0, start);
            lane.end_call(start + 10);
            let list = if sends {
                &mut lane.sends
            } else {
                &mut lane.receives
            };
            list.push(Transfer {
                bytes: 4,
                peer: 1 - rank,
                context: 0,
                tag,
                call,
            });
        }
        lane
    }

    #[test]
    fn each_tag_keeps_its_own_order() {
        let mut lanes = [
            lane(
                0,
                &[(0, true, 7), (20, true, 3), (40, true, 7), (60, true, 3)],
            ),
            lane(1, &[(50, false, 3), (70, false, 7), (90, false, 7)]),
        ];
        let calls = |message: &Message| (message.send.call, message.receipt.map(|(_, call)| call));
        let mut pairs: Vec<_> = pair(&mut lanes).iter().map(calls).collect();
        pairs.sort_unstable();
        assert_eq!(pairs, [(0, Some(1)), (1, Some(0)), (2, Some(2)), (3, None)]);
    }

    #[test]
    fn a_node_that_started_late_is_moved_until_no_arrow_points_back() {
        let mut lanes = [
            lane(0, &[(500, true, 0), (900, false, 0)]),
            lane(1, &[(100, false, 0), (200, true, 0)]),
        ];
        let messages = pair(&mut lanes);
        align(&mut lanes, &messages, |rank| rank as usize);
        assert_eq!([lanes[0].calls[0].start, lanes[1].calls[0].end], [500, 500]);
    }
}
