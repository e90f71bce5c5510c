//! What one rank did. Times are nanoseconds since its node started its ranks.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// How many of a rank's last calls are kept past the limit, at least. They show how the job ended.
const LAST_CALLS: usize = 32;
/// A rank that tests again sooner than this is waiting, not computing.
const LONGEST_POLLING_PAUSE: u64 = 20_000;

/// One call, or a run of calls that polled, which has the site of its last.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Call {
    pub(super) start: u64,
    pub(super) end: u64,
    pub(super) site: u32,
    pub(super) repeats: u32,
}

/// One end of a message.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Transfer {
    pub(super) bytes: u64,
    /// The world rank of the other end.
    pub(super) peer: u32,
    /// Tells communicators apart.
    pub(super) context: u32,
    /// Negative for a one-sided access.
    pub(super) tag: i32,
    /// The index of the call in which it happened.
    pub(super) call: u32,
}

/// How often something happened, and its nanoseconds or bytes in all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Total {
    pub(super) count: u64,
    pub(super) amount: u64,
}

impl Total {
    pub(super) fn add(&mut self, count: u64, amount: u64) {
        self.count = self.count.saturating_add(count);
        self.amount = self.amount.saturating_add(amount);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Lane {
    pub(super) rank: u32,
    pub(super) start: u64,
    pub(super) end: u64,
    pub(super) calls: Vec<Call>,
    pub(super) sends: Vec<Transfer>,
    pub(super) receives: Vec<Transfer>,
    /// How many calls it had made when the job reached its limit of events.
    pub(super) cut: Option<usize>,
    /// For each site, over the whole run.
    pub(super) time: FxHashMap<u32, Total>,
    /// For each column of the matrix, over the whole run.
    pub(super) traffic: FxHashMap<u32, Total>,
}

impl Lane {
    /// Whether the last call ended only just before `now`.
    pub(super) fn has_just_left(&self, now: u64) -> bool {
        (self.calls.last()).is_some_and(|last| now.saturating_sub(last.end) < LONGEST_POLLING_PAUSE)
    }

    pub(super) fn prolong_call(&mut self, site: u32) {
        if let Some(last) = self.calls.last_mut() {
            (last.site, last.repeats) = (site, last.repeats.saturating_add(1));
        }
    }

    pub(super) fn begin_call(&mut self, site: u32, now: u64) {
        if let Some(cut) = self.cut
            && self.calls.len() >= cut + 2 * LAST_CALLS
        {
            self.calls.drain(cut..cut + LAST_CALLS);
        }
        self.calls.push(Call {
            start: now,
            end: now,
            site,
            repeats: 1,
        });
    }

    pub(super) fn end_call(&mut self, now: u64) {
        if let Some(call) = self.calls.last_mut() {
            let time = now.saturating_sub(std::mem::replace(&mut call.end, now));
            self.time.entry(call.site).or_default().add(1, time);
        }
    }

    /// The call in which `transfer` happened, if that was kept.
    pub(super) fn call_of(&self, transfer: &Transfer) -> Option<&Call> {
        let index = transfer.call as usize;
        let is_kept = self.cut.is_none_or(|cut| index < cut);
        self.calls.get(index).filter(|_| is_kept)
    }

    /// The times between which nothing was kept.
    pub(super) fn gap(&self) -> Option<(u64, u64)> {
        let (before, after) = self.calls.split_at_checked(self.cut?)?;
        Some((
            before.last().map_or(self.start, |call| call.end),
            after.first().map_or(self.end, |call| call.start),
        ))
    }

    pub(super) fn delay(&mut self, nanoseconds: u64) {
        let calls = self.calls.iter_mut();
        let times = calls.flat_map(|call| [&mut call.start, &mut call.end]);
        for time in times.chain([&mut self.start, &mut self.end]) {
            *time = time.saturating_add(nanoseconds);
        }
    }
}
