//! An operation that is described once and run many times.

use std::fmt;

use crate::{
    Error, ErrorKind, Failed, Owned, Result,
    error::{ensure, host},
    operation::Operation,
    wit,
};

/// An operation that can be run again and again on the buffers `B`, which it owns and lends out
/// between runs. Dropping it during a run is like dropping a [`Request`](crate::Request).
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// let mut total = world.persistent().all_reduce(vec![0], vec![0], op::Sum)?;
/// for step in 0..3 {
///    total.buffers()?.0[0] = step;
///    total.run()?;
///    assert_eq!(total.buffers()?.1, [4 * step]);
/// }
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[must_use = "nothing happens until it is started"]
pub struct PersistentRequest<B: 'static, R: 'static = ()>(pub(crate) Operation<B, R>);

impl<B: Owned, R> PersistentRequest<B, R> {
    /// Starts a run. Fails if the last has not been waited for.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let mut barrier = world.persistent().barrier()?;
    /// barrier.start()?;
    /// assert_eq!(barrier.start().unwrap_err().kind(), ErrorKind::Request);
    /// barrier.wait()?;
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn start(&mut self) -> Result<()> {
        host(wit::persistent::start(self.0.request))?;
        self.0.active = true;
        Ok(())
    }

    /// Starts all of these in order, or none.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let mut both = [world.persistent().barrier()?, world.persistent().barrier()?];
    /// PersistentRequest::start_all(&mut both)?;
    /// both.iter_mut().try_for_each(PersistentRequest::wait)?;
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn start_all(requests: &mut [Self]) -> Result<()> {
        let handles = Vec::from_iter(requests.iter().map(|request| request.0.request));
        host(wit::persistent::start_all(&handles))?;
        for request in requests {
            request.0.active = true;
        }
        Ok(())
    }

    /// Waits for the run, and returns its result. Fails if none was started.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut receive = world.persistent().receive(vec![0; 8], rank, 0)?;
    /// receive.start()?;
    /// world.send(&[1, 2], rank, 0)?;
    /// assert_eq!(receive.wait()?.count, 2);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn wait(&mut self) -> Result<R> {
        ensure!(self.0.active, Request, "the request has not been started");
        self.0.wait()
    }

    /// Starts a run and waits for it.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// world.persistent().barrier()?.run()?;
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn run(&mut self) -> Result<R> {
        self.start()?;
        self.wait()
    }

    /// As [`Request::is_done`](crate::Request::is_done); also true between runs.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// assert!(world.persistent().barrier()?.is_done());
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn is_done(&self) -> bool {
        self.0.is_done()
    }

    /// As [`Request::cancel`](crate::Request::cancel), for this run.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let mut receive = world.persistent().receive(vec![0], Any, 0)?;
    /// receive.start()?;
    /// receive.cancel()?;
    /// assert_eq!(receive.wait().unwrap_err().kind(), ErrorKind::Cancelled);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn cancel(&self) -> Result<()> {
        self.0.cancel()
    }

    /// The items of the buffers. Fails during a run.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut news = world.persistent().broadcast(vec![rank], 0)?;
    /// news.start()?;
    /// assert!(news.buffers().is_err());
    /// news.wait()?;
    /// assert_eq!(news.buffers()?, [0]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn buffers(&mut self) -> Result<B::Contents<'_>> {
        let cause = "the buffers are in use until `wait` returns";
        match self.0.buffers() {
            Some(buffers) => Ok(buffers.contents()),
            None => Err(Error::new(ErrorKind::Request, cause)),
        }
    }

    /// Waits for the run, if there is one, and hands back the buffers.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut news = world.persistent().broadcast(vec![rank], 0)?;
    /// news.start()?;
    /// assert_eq!(news.into_buffers()?, [0]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn into_buffers(mut self) -> Result<B, Failed<B>> {
        let last = self.0.active.then(|| self.0.wait()).transpose();
        self.0.hand_back(last).map(|(buffers, _)| buffers)
    }
}

impl<B, R> fmt::Debug for PersistentRequest<B, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PersistentRequest({})", self.0.location)
    }
}
