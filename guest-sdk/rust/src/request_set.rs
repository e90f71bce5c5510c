//! Waiting for whichever of several requests is done first.

use std::{collections::VecDeque, fmt};

use crate::{
    Error, ErrorKind, Failed, Request, Result,
    progress::{Progress, verdict},
    wit::{
        self,
        requests::{Manner, Outcome, Quorum},
    },
};

/// A request's number in its set, and what waiting for it gave.
type Finished<B, R> = (usize, Result<(B, R), Failed<B>>);

/// Requests that are completed in the order in which they finish: `MPI_Waitany` and `MPI_Waitsome`.
///
/// Iterating waits for the next one, and yields its number with what [`Request::wait`] would
/// return. To wait for all in a fixed order, just wait for each: every wait advances them all.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let mut receives = RequestSet::new();
/// for peer in 0..4 {
///    receives.push(world.nonblocking().receive(vec![0], peer, 0)?);
///    world.nonblocking().send(vec![rank], peer, 0)?.detach();
/// }
/// for (peer, result) in receives {
///    assert_eq!(result?.0, [peer]);
/// }
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub struct RequestSet<B: 'static, R: 'static = ()> {
    pending: Vec<(usize, Request<B, R>)>,
    /// The handles of `pending`, as the host reads them.
    handles: Vec<u32>,
    outcomes: Vec<Outcome>,
    finished: VecDeque<Finished<B, R>>,
    pushed: usize,
}

impl<B, R> RequestSet<B, R> {
    /// An empty set.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// assert!(RequestSet::<Vec<f64>>::new().next().is_none());
    /// ```
    pub fn new() -> Self {
        Self {
            pending: Vec::new(),
            handles: Vec::new(),
            outcomes: Vec::new(),
            finished: VecDeque::new(),
            pushed: 0,
        }
    }

    /// Adds a request, and returns its number: 0 for the first, and so on.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let mut set = RequestSet::new();
    /// assert_eq!(set.push(world.nonblocking().barrier()?), 0);
    /// assert_eq!((set.len(), set.count()), (1, 1));
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn push(&mut self, request: Request<B, R>) -> usize {
        self.handles.push(request.0.request);
        self.pending.push((self.pushed, request));
        self.pushed += 1;
        self.pushed - 1
    }

    /// As [`next`](Iterator::next), but returns `None` rather than wait.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let mut set = RequestSet::from_iter([world.nonblocking().receive(vec![0], Any, 0)?]);
    /// assert!(set.try_next().is_none());
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn try_next(&mut self) -> Option<Finished<B, R>> {
        self.complete(Manner::Test)
    }

    #[inline]
    fn complete(&mut self, manner: Manner) -> Option<Finished<B, R>> {
        if self.finished.is_empty() && !self.pending.is_empty() {
            self.collect_done(manner);
        }
        self.finished.pop_front()
    }

    fn collect_done(&mut self, manner: Manner) {
        let length = self.handles.len();
        self.outcomes.clear();
        self.outcomes.reserve(length);
        let handles = wit::address(self.handles.as_ptr());
        let outcomes = wit::address(self.outcomes.as_mut_ptr());
        let progress = Progress::of(|| {
            wit::requests::complete_many(handles, length as i32, Quorum::Some, manner, outcomes)
        });
        if progress.accepted().is_pending() {
            return;
        }
        // SAFETY: the host has stored that many, and at most `length`.
        unsafe { self.outcomes.set_len(progress.value() as usize) };

        // From the last, whose error is the one that the host can still put into words.
        let mut explained = false;
        for Outcome { index, status } in self.outcomes.iter().rev() {
            self.handles.swap_remove(*index as usize);
            let (number, Request(mut operation)) = self.pending.swap_remove(*index as usize);
            let verdict = if explained && status.error != 0 {
                let kind = ErrorKind::from_class(status.error);
                Err(Error::new(
                    kind,
                    "the operation failed together with another",
                ))
            } else {
                verdict(status)
            };
            explained |= status.error != 0;
            let result = operation.conclude(status, verdict);
            let finished = (number, operation.hand_back(result));
            self.finished.push_front(finished);
        }
    }
}

impl<B, R> Iterator for RequestSet<B, R> {
    type Item = Finished<B, R>;

    fn next(&mut self) -> Option<Self::Item> {
        self.complete(Manner::Wait)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let length = self.pending.len() + self.finished.len();
        (length, Some(length))
    }
}

impl<B, R> ExactSizeIterator for RequestSet<B, R> {}

impl<B, R> FromIterator<Request<B, R>> for RequestSet<B, R> {
    fn from_iter<I: IntoIterator<Item = Request<B, R>>>(requests: I) -> Self {
        let mut set = Self::new();
        for request in requests {
            set.push(request);
        }
        set
    }
}

impl<B, R> Default for RequestSet<B, R> {
    fn default() -> Self {
        Self::new()
    }
}

impl<B, R> fmt::Debug for RequestSet<B, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(&self.pending).finish()
    }
}
