//! A nonblocking operation.

use std::{fmt, rc::Rc};

use crate::{
    Failed, Result,
    error::host,
    operation::{Operation, plain},
    session, wit,
};

/// A pending operation, which owns its buffers `B` until [`wait`](Self::wait) hands them back with
/// its result `R`.
///
/// Dropping it never blocks. A dropped receive is cancelled if no message has matched it; any other
/// operation goes on, and the rank waits for it before it exits.
///
/// ```
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let receive = world.nonblocking().receive(vec![0; 2], (rank + 3) % 4, 0)?;
/// world.send(&[rank, rank], (rank + 1) % 4, 0)?;
/// let (data, status) = receive.wait()?;
/// assert_eq!(data, [status.source; 2]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[must_use = "call `wait` to get the buffers back, or `detach`"]
pub struct Request<B: 'static, R: 'static = ()>(pub(crate) Operation<B, R>);

impl<B, R> Request<B, R> {
    /// Waits for the operation, and hands back its buffers and its result.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let request = world.nonblocking().all_reduce(vec![1], vec![0], op::Sum)?;
    /// let ((input, output), ()) = request.wait()?;
    /// assert_eq!((input[0], output[0]), (1, 4));
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    pub fn wait(mut self) -> Result<(B, R), Failed<B>> {
        let result = self.0.wait();
        self.0.hand_back(result)
    }

    /// Advances this rank's operations, and tells whether [`wait`](Self::wait) would now return at
    /// once.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let barrier = world.nonblocking().barrier()?;
    /// while !barrier.is_done() {
    ///    // Do some other work.
    /// }
    /// barrier.wait()?;
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn is_done(&self) -> bool {
        self.0.is_done()
    }

    /// Asks that the operation be undone. If it is, [`wait`](Self::wait) fails with
    /// [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled).
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let receive = world.nonblocking().receive(vec![0], Any, 0)?;
    /// receive.cancel()?;
    /// assert_eq!(receive.wait().unwrap_err().error.kind(), ErrorKind::Cancelled);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn cancel(&self) -> Result<()> {
        self.0.cancel()
    }

    /// Lets the operation finish unobserved, and drops its buffers after that.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// world.nonblocking().send(vec![rank], (rank + 1) % 4, 0)?.detach();
    /// assert_eq!(world.receive_value::<usize>(Any, 0)?.0, (rank + 3) % 4);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn detach(mut self) {
        self.0.detach();
    }
}

impl Request<()> {
    /// A request for work that the program does itself, done when the [`Finisher`] is dropped.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// let (request, finisher) = Request::generalized()?;
    /// assert!(!request.is_done());
    /// drop(finisher);
    /// request.wait()?;
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn generalized() -> Result<(Self, Finisher)> {
        session::initialize()?;
        let request = host(wit::requests::start_generalized())?;
        let begin = |_: &mut (), _| plain(|| request.into());
        let operation = Operation::begin(Rc::new(()), (), wit::Mode::Nonblocking, begin)?;
        let _finish = wit::Handle::new(request, wit::requests::finish_generalized);
        Ok((Self(operation), Finisher { _finish }))
    }
}

impl<B, R> fmt::Debug for Request<B, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Request({})", self.0.location)
    }
}

/// Makes a [generalized](Request::generalized) request done when it is dropped.
///
/// ```
/// # use wasmpi_sdk::*;
/// let (request, finisher): (_, Finisher) = Request::generalized()?;
/// drop(finisher);
/// assert!(request.is_done());
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Debug)]
pub struct Finisher {
    _finish: wit::Handle,
}
