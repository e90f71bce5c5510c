//! When an operation runs. Each operation is one method, and its communicator's mode decides what
//! that returns, for buffers `B` and a result `R`:
//!
//! | Mode | From | Returns |
//! |---|---|---|
//! | [`Blocking`] | | `Result<R>` |
//! | [`Nonblocking`] | [`nonblocking`](crate::Communicator::nonblocking) | `Result<`[`Request<B, R>`]`, `[`Failed<B>`]`>` |
//! | [`Persistent`] | [`persistent`](crate::Communicator::persistent) | `Result<`[`PersistentRequest<B, R>`]`, `[`Failed<B>`]`>` |
//!
//! ```
//! # let world = wasmpi_sdk::world()?.duplicate()?;
//! world.barrier()?;
//! world.nonblocking().barrier()?.wait()?;
//! world.persistent().barrier()?.run()?;
//! # Ok::<(), wasmpi_sdk::Error>(())
//! ```

use std::{any::Any, marker::PhantomData, panic::Location, rc::Rc};

use crate::{
    Failed, Lent, Owned, PersistentRequest, Request, Result,
    operation::{Finish, Operation},
    progress::{Progress, last_status},
    wit,
};

/// The call waits for the operation, and can borrow its buffers.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// let blocking: &Communicator<mode::Blocking> = &world;
/// blocking.barrier()?;
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub enum Blocking {}

/// The call starts the operation, and gives its buffers to a [`Request`].
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// let nonblocking: Communicator<mode::Nonblocking> = world.nonblocking();
/// nonblocking.barrier()?.wait()?;
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub enum Nonblocking {}

/// The call only describes the operation, and gives its buffers to a [`PersistentRequest`].
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// let persistent: Communicator<mode::Persistent> = world.persistent();
/// persistent.barrier()?.run()?;
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub enum Persistent {}

/// The mode of an [`Epoch`](crate::Epoch) at first: an access goes on until the epoch ends, and
/// borrows its buffers for all of `'a`.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let window = world.window(vec![0])?;
/// window.fence(|epoch: &Epoch<i32, mode::Deferred>| epoch.put(&7, rank, 0))?;
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Debug)]
// Invariant, or a buffer that ends before the epoch would do.
pub struct Deferred<'a>(PhantomData<&'a mut &'a ()>);

/// The modes of an [`Epoch`](crate::Epoch).
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// fn mark<M>(epoch: &Epoch<u8, M>) -> M::Outcome<()>
/// where
///    M: mode::Accesses + mode::Holds<&'static u8>,
/// {
///    epoch.accumulate(&1, op::Max, 0, 0)
/// }
/// world.window(vec![0])?.fence(|epoch| mark(epoch).and(mark(&epoch.blocking())))?;
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub trait Accesses {
    /// Whether an access has a request.
    #[doc(hidden)]
    const TRACKED: bool = true;
}
impl Accesses for Blocking {}
impl Accesses for Nonblocking {}
impl Accesses for Deferred<'_> {
    const TRACKED: bool = false;
}

/// The modes of an operation that has no persistent form.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// fn rotate<M>(world: &Communicator<M>) -> M::Outcome<Status>
/// where
///    M: mode::Once + mode::Holds<(Vec<usize>, Vec<usize>)>,
/// {
///    world.exchange(vec![world.rank()], (world.rank() + 1) % 4, vec![0], Any, 0)
/// }
/// assert_eq!(rotate(&world.nonblocking())?.wait()?.0.1, [(rank + 3) % 4]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[diagnostic::on_unimplemented(message = "this operation has no persistent form")]
pub trait Once {}
impl Once for Blocking {}
impl Once for Nonblocking {}

/// A mode that can keep the buffers `B` and the operator `O` for as long as an operation lasts.
/// [`Blocking`] can keep any; the others need [`Owned`] buffers and a `'static` operator.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// fn meet<M: mode::Holds<()>>(world: &Communicator<M>) -> M::Outcome<()> {
///    world.barrier()
/// }
/// meet(&world)?;
/// meet(&world.nonblocking())?.wait()?;
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub trait Holds<B, O = ()> {
    /// What an operation with the result `R` returns: see the [table](self).
    type Outcome<R: 'static>;

    /// Has `begin` make the call, and keeps `buffers` in place until the host is done with them.
    #[doc(hidden)]
    #[track_caller]
    fn run<R: 'static, F: Finish<R>>(
        owner: &Rc<impl Any>,
        buffers: B,
        begin: impl FnOnce(&mut B, wit::Mode) -> Result<(Progress, F)>,
    ) -> Self::Outcome<R>;
}

impl<B, O> Holds<B, O> for Blocking {
    type Outcome<R: 'static> = Result<R>;

    #[inline(always)]
    fn run<R: 'static, F: Finish<R>>(
        _: &Rc<impl Any>,
        mut buffers: B,
        begin: impl FnOnce(&mut B, wit::Mode) -> Result<(Progress, F)>,
    ) -> Result<R> {
        let location = Location::caller();
        let begun = begin(&mut buffers, wit::Mode::Blocking);
        let (progress, mut finish) = begun.map_err(|error| error.at(location))?;
        if let Err(error) = progress.result() {
            // What a failed operation made must still be released.
            drop(progress.status().map(|status| finish.finish(&status)));
            return Err(error);
        }
        let result = finish.finish(&last_status());
        result.map_err(|error| error.at(location))
    }
}

impl<B: Owned, O: 'static> Holds<B, O> for Nonblocking {
    type Outcome<R: 'static> = Result<Request<B, R>, Failed<B>>;

    #[inline(always)]
    fn run<R: 'static, F: Finish<R>>(
        owner: &Rc<impl Any>,
        buffers: B,
        begin: impl FnOnce(&mut B, wit::Mode) -> Result<(Progress, F)>,
    ) -> Self::Outcome<R> {
        Operation::begin(owner.clone(), buffers, wit::Mode::Nonblocking, begin).map(Request)
    }
}

impl<B: Owned, O: 'static> Holds<B, O> for Persistent {
    type Outcome<R: 'static> = Result<PersistentRequest<B, R>, Failed<B>>;

    fn run<R: 'static, F: Finish<R>>(
        owner: &Rc<impl Any>,
        buffers: B,
        begin: impl FnOnce(&mut B, wit::Mode) -> Result<(Progress, F)>,
    ) -> Self::Outcome<R> {
        Operation::begin(owner.clone(), buffers, wit::Mode::Persistent, begin)
            .map(PersistentRequest)
    }
}

impl<'a, B: Lent<'a>> Holds<B> for Deferred<'a> {
    type Outcome<R: 'static> = Result<R>;

    #[inline(always)]
    fn run<R: 'static, F: Finish<R>>(
        owner: &Rc<impl Any>,
        buffers: B,
        begin: impl FnOnce(&mut B, wit::Mode) -> Result<(Progress, F)>,
    ) -> Result<R> {
        <Blocking as Holds<B>>::run(owner, buffers, begin)
    }
}
