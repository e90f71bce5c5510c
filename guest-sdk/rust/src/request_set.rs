//! Waiting for whichever of several requests is done first.

use std::{fmt, iter, ops::Range};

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
/// return. Requests of different types need no set: wait for each, since every wait advances them all.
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
    /// Each with its number, in that order. One that has been yielded leaves a gap.
    requests: Vec<(usize, Option<Request<B, R>>)>,
    gaps: usize,
    /// The handles of `requests`, as the host reads them.
    handles: Vec<u32>,
    outcomes: Vec<Outcome>,
    /// The outcomes that have not been yielded. The host has completed their requests.
    unread: Range<usize>,
    /// The first failure among the outcomes, which is the one that the host could put into words.
    failure: Option<(u32, Error)>,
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
            requests: Vec::new(),
            gaps: 0,
            handles: Vec::new(),
            outcomes: Vec::new(),
            unread: 0..0,
            failure: None,
            pushed: 0,
        }
    }

    /// An empty set that can take so many requests without allocating.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// assert_eq!(RequestSet::<Vec<f64>>::with_capacity(64).len(), 0);
    /// ```
    pub fn with_capacity(requests: usize) -> Self {
        let mut set = Self::new();
        set.requests.reserve(requests);
        set.handles.reserve(requests);
        set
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
    #[inline]
    pub fn push(&mut self, request: Request<B, R>) -> usize {
        self.handles.push(request.0.request);
        self.requests.push((self.pushed, Some(request)));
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
        self.complete(Quorum::Some, Manner::Test)
    }

    /// As iterating over the set, but waits for all at once, which is cheaper: `MPI_Waitall`. They
    /// come in order of number, after any that an earlier call has found done.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut news = RequestSet::new();
    /// for root in 0..4 {
    ///    news.push(world.nonblocking().broadcast(vec![rank], root)?);
    /// }
    /// for (root, result) in news.wait_all() {
    ///    assert_eq!(result?.0, [root]);
    /// }
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[must_use = "the outcomes hold the buffers, and any errors"]
    pub fn wait_all(&mut self) -> impl Iterator<Item = Finished<B, R>> {
        iter::from_fn(|| self.complete(Quorum::All, Manner::Wait))
    }

    #[inline(always)]
    fn complete(&mut self, quorum: Quorum, manner: Manner) -> Option<Finished<B, R>> {
        if self.unread.is_empty() && self.len() > 0 {
            self.collect_done(quorum, manner);
        }
        let Outcome { index, status } = &self.outcomes[self.unread.next()?];
        let (number, request) = &mut self.requests[*index as usize];
        let Request(mut operation) = request.take().expect("it has one outcome");
        self.handles[*index as usize] = wit::REQUEST_NULL;
        self.gaps += 1;
        let verdict = match status.error {
            0 => verdict(status),
            class => Err(explain(&mut self.failure, *index, class)),
        };
        let result = operation.conclude(status, verdict);
        Some((*number, operation.hand_back(result)))
    }

    /// Has the host complete requests. No outcome may be unread.
    fn collect_done(&mut self, quorum: Quorum, manner: Manner) {
        if self.gaps > self.len() {
            self.requests.retain(|(_, request)| request.is_some());
            self.handles.retain(|&handle| handle != wit::REQUEST_NULL);
            self.gaps = 0;
        }
        let length = self.handles.len();
        self.outcomes.clear();
        self.outcomes.reserve(length);
        let handles = wit::address(self.handles.as_ptr());
        let outcomes = wit::address(self.outcomes.as_mut_ptr());
        let progress = Progress::of(|| {
            wit::requests::complete_many(handles, length as i32, quorum, manner, outcomes)
        });
        if progress.accepted().is_pending() {
            return;
        }
        // SAFETY: the host has stored that many, and at most `length`.
        unsafe { self.outcomes.set_len(progress.value() as usize) };
        self.unread = 0..self.outcomes.len();
        let failed = self.outcomes.iter().find(|it| it.status.error != 0);
        self.failure = failed.map(|it| (it.index, Error::from_host(it.status.error)));
    }
}

#[cold]
fn explain(failure: &mut Option<(u32, Error)>, index: u32, class: u32) -> Error {
    match failure.take_if(|failure| failure.0 == index) {
        Some((_, error)) => error,
        None => {
            let cause = "the operation failed together with another";
            Error::new(ErrorKind::from_class(class), cause)
        }
    }
}

impl<B, R> Drop for RequestSet<B, R> {
    fn drop(&mut self) {
        // These must not be taken for pending, since their handles are gone.
        while !self.unread.is_empty() {
            self.try_next();
        }
    }
}

impl<B, R> Iterator for RequestSet<B, R> {
    type Item = Finished<B, R>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.complete(Quorum::Some, Manner::Wait)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let length = self.requests.len() - self.gaps;
        (length, Some(length))
    }
}

impl<B, R> ExactSizeIterator for RequestSet<B, R> {}

impl<B, R> FromIterator<Request<B, R>> for RequestSet<B, R> {
    fn from_iter<I: IntoIterator<Item = Request<B, R>>>(requests: I) -> Self {
        let requests = requests.into_iter();
        let mut set = Self::with_capacity(requests.size_hint().0);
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
        let entries = self
            .requests
            .iter()
            .filter_map(|(number, it)| Some((number, it.as_ref()?)));
        f.debug_map().entries(entries).finish()
    }
}
