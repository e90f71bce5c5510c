//! Waiting for or testing an array of requests.

use std::ops::Range;

use wasmpi_marshal::Buffer;

use super::{Request, Requests, Status};
use crate::error::{Result, count, require};
use crate::process::Process;

const HANDLE_BYTES: usize = 4;
const OUTCOME_BYTES: usize = 8 + Status::BYTES;
/// Twice the requests that a rank can hold: an array may also have nulls.
const MOST_HANDLES: usize = 1 << 23;

/// Which of several requests a call is after; `requests.wit` describes each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Quorum {
    #[default]
    All,
    Any,
    Some,
}

/// The latest call on an array of requests.
#[derive(Default)]
pub(crate) struct Many {
    /// 0 stands for a request that is null or inactive.
    pub(crate) handles: Vec<u32>,
    pub(crate) quorum: Quorum,
    /// Where its outcomes go, which has been checked.
    outcomes: Option<Buffer>,
    /// Every request before this one is done.
    cursor: usize,
    /// `Requests::completions` when none was done.
    looked_at: Option<u64>,
}

impl Many {
    /// Reads so many handles from the guest, and says whether any request is active.
    pub(crate) fn begin(
        &mut self,
        process: &Process,
        requests: &Requests,
        (address, length): (i64, i32),
        quorum: Quorum,
        outcomes: i64,
    ) -> Result<bool> {
        let length = count(length.into())? as usize;
        require!(
            length <= MOST_HANDLES,
            COUNT,
            "an array of {length} requests is past the limit of {MOST_HANDLES}"
        );
        let array = process.bytes(address, length * HANDLE_BYTES)?;
        let most = if quorum == Quorum::Any { 1 } else { length };
        self.outcomes = Some(process.bytes(outcomes, length.min(most) * OUTCOME_BYTES)?);
        (self.quorum, self.cursor, self.looked_at) = (quorum, 0, None);
        self.handles.resize(length, 0);
        (array.source()).read(bytemuck::cast_slice_mut(&mut self.handles));
        let mut is_any_active = false;
        for handle in &mut self.handles {
            let named = u32::from_le(*handle);
            *handle = if requests.is_active(named)? { named } else { 0 };
            is_any_active |= *handle != 0;
        }
        Ok(is_any_active)
    }

    /// Once it has its quorum: where in the array its finished requests are, and their outcomes go.
    pub(crate) fn finished(&mut self, requests: &Requests) -> Option<(Range<usize>, Outcomes)> {
        if self.looked_at.replace(requests.completions) == Some(requests.completions) {
            return None;
        }
        let is_done = |handle: &u32| requests.handles.find(*handle).map(Request::is_done);
        let (all, first_done) = (self.handles.len(), || {
            self.handles.iter().position(|it| is_done(it) == Some(true))
        });
        let places = match self.quorum {
            Quorum::Any => first_done().map(|first| first..first + 1),
            Quorum::Some => first_done().map(|first| first..all),
            Quorum::All => {
                let rest = self.handles[self.cursor..].iter();
                self.cursor += rest.take_while(|it| is_done(it) != Some(false)).count();
                (self.cursor == all).then_some(0..all)
            }
        }?;
        let array = self.outcomes.take()?;
        Some((places, Outcomes { array, len: 0 }))
    }
}

/// The guest's array of outcomes, which is filled from its start.
pub(crate) struct Outcomes {
    array: Buffer,
    pub(crate) len: usize,
}

impl Outcomes {
    #[inline]
    pub(crate) fn push(&mut self, place: usize, status: Status) {
        let [bytes, envelope, result, flags] = status.to_words();
        let words = [place as u64, bytes, envelope, result, flags];
        self.array.write_words(self.len * OUTCOME_BYTES, words);
        self.len += 1;
    }
}
