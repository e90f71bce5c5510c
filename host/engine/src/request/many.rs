//! Waiting for or testing an array of requests.

use super::{Goal, Manner, Status, Step};
use crate::error::{Result, count, require};
use crate::rank::Rank;

const HANDLE_BYTES: usize = 4;
const OUTCOME_BYTES: usize = 8 + Status::BYTES;
/// Twice the requests that a rank can hold: an array may also have nulls.
const MOST_HANDLES: usize = 1 << 23;

/// Which of several requests a call is after; `requests.wit` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Quorum {
    All,
    Any,
    Some,
}

/// A call on the requests in `Rank::awaited`, where 0 stands for a null or inactive one.
#[derive(Clone, Copy)]
pub(crate) struct Many {
    quorum: Quorum,
    pub(super) manner: Manner,
    /// Already checked.
    outcomes: i64,
    /// Every request before this one is done.
    cursor: usize,
    /// `Rank::completions` when none was done.
    looked_at: Option<u64>,
}

impl Rank {
    /// `requests.complete-many`
    pub fn complete_many(
        &mut self,
        requests: i64,
        length: i32,
        quorum: Quorum,
        manner: Manner,
        outcomes: i64,
    ) -> Result<Step> {
        let length = count(length.into())? as usize;
        require!(
            length <= MOST_HANDLES,
            COUNT,
            "an array of {length} requests is past the limit of {MOST_HANDLES}"
        );
        let handles = self.process.bytes(requests, length * HANDLE_BYTES)?;
        self.process.bytes(
            outcomes,
            if quorum == Quorum::Any {
                length.min(1)
            } else {
                length
            } * OUTCOME_BYTES,
        )?;
        let mut awaited = std::mem::take(&mut self.awaited);
        awaited.resize(length, 0);
        handles
            .source()
            .read(bytemuck::cast_slice_mut(&mut awaited));
        let mut any_active = false;
        for handle in &mut awaited {
            let named = u32::from_le(*handle);
            *handle = self.active_request(named)?.map_or(0, |_| named);
            any_active |= *handle != 0;
        }
        self.awaited = awaited;
        if !any_active {
            return Ok(Step::Return(self.done(Status::EMPTY)));
        }
        self.goal = Goal::Many(Many {
            quorum,
            manner,
            outcomes,
            cursor: 0,
            looked_at: None,
        });
        Ok(Step::Resume)
    }

    #[inline(never)]
    pub(super) fn reach_many(&mut self, mut many: Many) -> Option<Status> {
        // Each call reads the whole array, so a burst must not take a call for each message.
        if many.quorum == Quorum::Some {
            self.serve_waiting();
        }
        if many.looked_at == Some(self.completions) {
            return None;
        }
        let is_done = |handle: &u32| self.requests.find(*handle).map(|request| request.is_done());
        let first = if many.quorum == Quorum::All {
            many.cursor += self.awaited[many.cursor..]
                .iter()
                .take_while(|handle| is_done(handle) != Some(false))
                .count();
            (many.cursor == self.awaited.len()).then_some(0)
        } else {
            self.awaited
                .iter()
                .position(|handle| is_done(handle) == Some(true))
        };
        let Some(first) = first else {
            self.goal = Goal::Many(Many {
                looked_at: Some(self.completions),
                ..many
            });
            return None;
        };
        let last = if many.quorum == Quorum::Any {
            first + 1
        } else {
            self.awaited.len()
        };
        let outcomes = self
            .process
            .bytes(many.outcomes, (last - first) * OUTCOME_BYTES)
            .ok()?;
        let (mut stored, mut first_error) = (0, None);
        for index in first..last {
            let Some(status) = self.collect(self.awaited[index], many.manner) else {
                continue;
            };
            if status.error != 0 && first_error.is_none() {
                first_error = self.last_error.take();
            }
            let [bytes, envelope, result, flags] = status.to_words();
            let outcome = [index as u64, bytes, envelope, result, flags];
            outcomes.write_words(stored * OUTCOME_BYTES, outcome);
            stored += 1;
        }
        if first_error.is_some() {
            self.last_error = first_error;
        }
        Some(Status {
            value: stored as u32,
            ..Status::EMPTY
        })
    }
}
