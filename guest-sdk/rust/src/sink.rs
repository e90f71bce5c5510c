//! Where a collective puts blocks whose sizes the receiver does not know.

use std::{cell::RefCell, fmt, mem, rc::Rc, slice};

use crate::{
    BufferMut, Data, Owned, Result,
    buffer::owned,
    error::host,
    operation::Finish,
    upcalls::Hook,
    wit::{
        self,
        dynamic_collectives::{self, OnDemand, Target},
        upcalls::Upcall,
    },
};

/// Where a dynamic collective puts the blocks of `T` that arrive.
///
/// | Sink | The receiver | Result |
/// |---|---|---|
/// | [`Allocate`] | knows nothing | [`Received<T>`] |
/// | [`Bounded`] | has a buffer that is large enough | `Vec<`[`Block`]`>` |
/// | [`Exact`] | knows the total | `()` |
/// | [`Each`] | handles each block as it comes | `()` |
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// fn roll_call<S: Sink<usize>>(world: &Communicator, sink: S) -> Result<S::Output> {
///    world.all_gather_dynamic(&world.rank(), sink)
/// }
/// assert_eq!(roll_call(&world, Allocate)?.items, [0, 1, 2, 3]);
/// assert_eq!(roll_call(&world, Bounded(&mut [0; 9]))?.len(), 4);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub trait Sink<T> {
    /// The result of the collective.
    type Output: 'static;

    /// # Safety
    /// What this returns must be dropped before anything that `self` borrows.
    #[doc(hidden)]
    unsafe fn open(&mut self) -> Result<Opened<Self::Output>>;
}

/// A sink as the host takes it, and how to make its result.
pub struct Opened<R> {
    pub(crate) sink: dynamic_collectives::Sink,
    output: Output<R>,
}

type Output<R> = Box<dyn FnMut(&wit::Status, Vec<Block>) -> R>;

impl<R> Opened<R> {
    fn new(
        target: Target,
        receipt: bool,
        output: impl FnMut(&wit::Status, Vec<Block>) -> R + 'static,
    ) -> Result<Self> {
        Ok(Self {
            sink: dynamic_collectives::Sink { target, receipt },
            output: Box::new(output),
        })
    }
}

impl<R: 'static> Finish<R> for Opened<R> {
    fn finish(&mut self, status: &wit::Status) -> Result<R> {
        let mut blocks = Vec::new();
        // A rank that only sends has no receipt.
        if self.sink.receipt && status.value != 0 {
            let arrivals = host(dynamic_collectives::take_receipt(status.value))?;
            blocks.extend(arrivals.iter().map(|arrival| Block {
                source: arrival.source as usize,
                count: arrival.count as usize,
            }));
        }
        Ok((self.output)(status, blocks))
    }
}

/// The source and size of a block that arrived.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let blocks = world.all_gather_dynamic(vec![0; rank], Bounded(&mut [0; 9]))?;
/// assert_eq!(blocks[2], Block { source: 2, count: 2 });
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// The sender.
    pub source: usize,
    /// How many items it sent.
    pub count: usize,
}

/// The blocks that arrived at an [`Allocate`] sink, in ascending order of source.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let Received { items, blocks } = world.all_gather_dynamic(vec![rank; rank], Allocate)?;
/// assert_eq!((items, blocks.len()), (vec![1, 2, 2, 3, 3, 3], 4));
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Received<T> {
    /// The items of all blocks.
    pub items: Vec<T>,
    /// Which of them came from where.
    pub blocks: Vec<Block>,
}

impl<T> Received<T> {
    /// Each source, with its items.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// for (source, items) in world.all_gather_dynamic(vec![7; rank], Allocate)?.iter() {
    ///    assert_eq!(items, vec![7; source]);
    /// }
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (usize, &[T])> {
        let mut rest = &self.items[..];
        self.blocks.iter().map(move |block| {
            let items;
            (items, rest) = rest.split_at(block.count);
            (block.source, items)
        })
    }
}

/// The blocks go into a new `Vec` of just the right size.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// assert_eq!(world.all_gather_dynamic(vec![7; rank], Allocate)?.items, [7; 6]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Allocate;

impl<T: Data> Sink<T> for Allocate {
    type Output = Received<T>;

    unsafe fn open(&mut self) -> Result<Opened<Received<T>>> {
        let storage = Rc::new(RefCell::new(Vec::<T>::new()));
        let filled = storage.clone();
        let allocate = move |upcall| {
            let Upcall::Allocate(wanted) = upcall else {
                unreachable!("this sink only allocates")
            };
            let mut items = storage.borrow_mut();
            let count = usize::try_from(wanted.size.div_ceil(size_of::<T>() as u64));
            match items.try_reserve_exact(count.unwrap_or(usize::MAX)) {
                Ok(()) => wit::address(items.as_mut_ptr()),
                Err(_) => 0,
            }
        };
        // SAFETY: the closure borrows nothing.
        let hook = unsafe { Hook::new(allocate) };
        let target = Target::Allocated(on_demand::<T>(&hook));
        Opened::new(target, true, move |status, blocks| {
            let _keep = &hook;
            let mut items = mem::take(&mut *filled.borrow_mut());
            if status.error == 0 {
                let count = items.capacity().min(status.bytes as usize / T::SIZE);
                // SAFETY: the host has written that many items.
                unsafe { items.set_len(count) };
            }
            Received { items, blocks }
        })
    }
}

/// The blocks go to the start of this buffer, in ascending order of source. If they do not fit,
/// this rank alone fails, with [`ErrorKind::Truncate`](crate::ErrorKind::Truncate).
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let mut room = [0; 8];
/// world.all_gather_dynamic(vec![rank; rank], Bounded(&mut room))?;
/// assert_eq!(room, [1, 2, 2, 3, 3, 3, 0, 0]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Bounded<B>(pub B);

impl<B: BufferMut> Sink<B::Item> for Bounded<B> {
    type Output = Vec<Block>;

    unsafe fn open(&mut self) -> Result<Opened<Vec<Block>>> {
        let target = Target::Bounded(self.0.region_mut()?);
        Opened::new(target, true, |_, blocks| blocks)
    }
}

/// The blocks must just fill this buffer, in ascending order of source. Nothing is kept per source,
/// so it suits any number of ranks: the "dv" collectives.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let mut all = [0; 6];
/// world.all_gather_dynamic(vec![rank; rank], Exact(&mut all))?;
/// assert_eq!(all, [1, 2, 2, 3, 3, 3]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Exact<B>(pub B);

impl<B: BufferMut> Sink<B::Item> for Exact<B> {
    type Output = ();

    unsafe fn open(&mut self) -> Result<Opened<()>> {
        Opened::new(Target::Exact(self.0.region_mut()?), false, |_, _| ())
    }
}

/// A closure is given each block with its source, in any order. The rules for a closure that is an
/// [`Operator`](crate::op::Operator) hold for it too.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// let mut total = 0;
/// let add = Each::new(|_, items: &[usize]| total += items[0]);
/// world.all_to_all_dynamic([(0, &rank)], add)?;
/// assert_eq!(total, if rank == 0 { 6 } else { 0 });
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub struct Each<F>(Rc<RefCell<F>>);

impl<F> Each<F> {
    /// A sink that calls `handle(source, items)`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let check = Each::new(|source, items: &[usize]| assert_eq!(items, [source]));
    /// world.all_to_all_dynamic([((rank + 1) % 4, &rank)], check)?;
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn new<T: Data>(handle: F) -> Self
    where
        F: FnMut(usize, &[T]),
    {
        Self(Rc::new(RefCell::new(handle)))
    }
}

impl<T: Data, F: FnMut(usize, &[T])> Sink<T> for Each<F> {
    type Output = ();

    unsafe fn open(&mut self) -> Result<Opened<()>> {
        let handle = self.0.clone();
        let deliver = move |upcall| {
            let Upcall::Deliver(block) = upcall else {
                unreachable!("this sink only takes deliveries")
            };
            let start = wit::pointer::<T>(block.address);
            let items = match block.count as usize {
                0 => &[],
                count => {
                    assert!(start.is_aligned(), "the host keeps a block aligned");
                    // SAFETY: the block stays there, unchanged, until the upcall is answered.
                    unsafe { slice::from_raw_parts(start, count) }
                }
            };
            handle.borrow_mut()(block.source as usize, items);
            0
        };
        // SAFETY: the caller's promise is the same, since the result owns the hook.
        let hook = unsafe { Hook::new(deliver) };
        Opened::new(Target::Each(on_demand::<T>(&hook)), false, move |_, _| {
            let _keep = &hook;
        })
    }
}

impl<F> fmt::Debug for Each<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Each").finish_non_exhaustive()
    }
}

fn on_demand<T: Data>(hook: &Hook) -> OnDemand {
    OnDemand {
        datatype: T::handle(),
        token: hook.token(),
    }
}

owned! {
    [] Allocate => (), |_| ();
    [F: 'static] Each<F> => (), |_| ();
    [B: Owned] Bounded<B> => B::Contents<'a>, |this| this.0.contents();
    [B: Owned] Exact<B> => B::Contents<'a>, |this| this.0.contents();
}
