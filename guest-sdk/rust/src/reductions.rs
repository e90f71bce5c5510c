//! Collectives that combine data, item by item.
//!
//! The host is given one count for both buffers, so each length is checked here.

use crate::{
    BufferMut, Communicator, Contiguous, Data, Result, Root,
    error::{ensure, host},
    mode::{Holds, Once},
    op::{Engaged, Operator, Predefined},
    operation::Keep,
    progress::Progress,
    wit::{
        self,
        collectives::{self, Operands, Shares},
        dynamic_collectives as dynamic,
    },
};

/// The arguments of a reduction, with the lengths of its buffers.
struct Reduction {
    operands: Operands,
    /// In place, this is the length of the output.
    input: i64,
    output: i64,
    mode: wit::Mode,
}

impl Reduction {
    /// The length of both buffers.
    #[inline]
    fn count(&self) -> Result<i64> {
        let Self { input, output, .. } = *self;
        ensure!(
            input == output,
            Count,
            "the input has {input} items but the output has {output}"
        );
        Ok(input)
    }

    /// Checks the buffers of a rank that gets `share` of the `total` items of the result.
    fn check_share(&self, share: i64, total: i64) -> Result<()> {
        let Self { input, output, .. } = *self;
        ensure!(
            input == total,
            Count,
            "the input has {input} items but the shares come to {total}"
        );
        ensure!(
            output == share || self.operands.input.is_none(),
            Count,
            "the output has {output} items but this rank's share is {share}"
        );
        Ok(())
    }
}

/// Declares a reduction. They differ only in their last arguments and in the call to the host.
macro_rules! reductions {
    ($(
        $(#[$doc:meta])*
        fn $name:ident(&$self:ident $(, $argument:ident: $type:ty)*) $(where $bound:path)?
            = |$reduction:pat_param| $call:block
    )*) => {
        impl<M> Communicator<M> {$(
            $(#[$doc])*
            #[inline]
            #[track_caller]
            pub fn $name<I, O, P>(
                &$self,
                input: I,
                output: O,
                operator: P,
                $($argument: $type,)*
            ) -> M::Outcome<()>
            where
                I: Contiguous,
                O: Contiguous<Item = I::Item> + BufferMut,
                P: Operator<I::Item>,
                M: Holds<(I, O), P> $(+ $bound)?,
            {
                M::run(&$self.0, (input, output), |(input, output), mode| {
                    // SAFETY: a mode either drops the hook before it returns, or needs `P: 'static`.
                    let Engaged { handle, hook } = unsafe { operator.engage() };
                    let $reduction = prepare(input, output, handle, mode)?;
                    Ok(($call, Keep(hook)))
                })
            }
        )*}
    };
}

#[inline]
fn prepare(
    input: &impl Contiguous,
    output: &mut impl BufferMut,
    operator: u32,
    mode: wit::Mode,
) -> Result<Reduction> {
    let (input, output) = (input.region_unless_in_place()?, output.region_mut()?);
    Ok(Reduction {
        operands: Operands {
            input: input.map(|input| input.address),
            output: output.address,
            datatype: output.datatype,
            operator,
        },
        input: input.unwrap_or(output).count,
        output: output.count,
        mode,
    })
}

reductions! {
    /// Combines every rank's `input` in the root's `output`; elsewhere that may be empty. With
    /// [`in_place`](crate::in_place), any rank's input is its `output`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut total = [0; 2];
    /// world.reduce(&[1, rank], &mut total, op::Sum, 0)?;
    /// assert!(rank != 0 || total == [4, 6]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    fn reduce(&self, root: impl Root) = |mut it| {
        let role = self.role(root)?;
        let count = match (role.is_root, role.is_peer) {
            (true, true) => it.count()?,
            (true, false) => it.output,
            (false, _) => {
                it.operands.input.get_or_insert(it.operands.output);
                it.input
            }
        };
        Progress::of(|| collectives::reduce(it.operands, count, role.root, self.handle(), it.mode))
    }

    /// Combines every rank's `input`, which may be [`in_place`](crate::in_place), in every rank's
    /// `output`. All get the same bits, in every run.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut total = [0; 2];
    /// world.all_reduce(&[1, rank], &mut total, op::Sum)?;
    /// assert_eq!(total, [4, 6]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    fn all_reduce(&self) = |it| {
        let count = it.count()?;
        Progress::of(|| collectives::all_reduce(it.operands, count, self.handle(), it.mode))
    }

    /// Combines the inputs of the lower ranks and the caller's own.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut so_far = 0;
    /// world.scan(&rank, &mut so_far, op::Sum)?;
    /// assert_eq!(so_far, [0, 1, 3, 6][rank]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    fn scan(&self) = |it| {
        let count = it.count()?;
        Progress::of(|| collectives::scan(it.operands, count, true, self.handle(), it.mode))
    }

    /// Combines the inputs of the lower ranks. Rank 0's output is left alone.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut offset = 0;
    /// world.exclusive_scan(&10, &mut offset, op::Sum)?;
    /// assert_eq!(offset, 10 * rank);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    fn exclusive_scan(&self) = |it| {
        let count = it.count()?;
        Progress::of(|| collectives::scan(it.operands, count, false, self.handle(), it.mode))
    }

    /// Combines the inputs, and gives each rank an equal share of the result. In place, the share
    /// replaces the start of `output`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut mine = 0;
    /// world.reduce_scatter(&[0, 1, 2, 3], &mut mine, op::Sum)?;
    /// assert_eq!(mine, 4 * rank);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    fn reduce_scatter(&self) = |it| {
        let ranks = self.size() as i64;
        let share = if I::IN_PLACE { it.input / ranks } else { it.output };
        it.check_share(share, share * ranks)?;
        let shares = Shares::Even(share);
        Progress::of(|| collectives::reduce_scatter(it.operands, &shares, self.handle(), it.mode))
    }

    /// As [`reduce_scatter`](Self::reduce_scatter), with each rank's share in `counts`.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut mine = vec![0; rank];
    /// world.reduce_scatter_varying(&[1; 6], &mut mine, op::Sum, &[0, 1, 2, 3])?;
    /// assert_eq!(mine, vec![4; rank]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    fn reduce_scatter_varying(&self, counts: &[usize]) = |it| {
        let (length, ranks) = (counts.len(), self.size());
        ensure!(length == ranks, Count, "{length} counts for {ranks} ranks");
        let counts = Vec::from_iter(counts.iter().map(|&count| count as i64));
        it.check_share(counts[self.rank()], counts.iter().sum())?;
        let shares = Shares::Listed(counts);
        Progress::of(|| collectives::reduce_scatter(it.operands, &shares, self.handle(), it.mode))
    }

    /// As [`reduce_scatter`](Self::reduce_scatter), where each rank knows only its own share: it
    /// fills `output` with the next items of the result. The input must be as long as all together.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut mine = vec![0; rank];
    /// world.reduce_scatter_requested(&[1; 6], &mut mine, op::Sum)?;
    /// assert_eq!(mine, vec![4; rank]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    fn reduce_scatter_requested(&self) where Once = |it| {
        ensure!(!I::IN_PLACE, Buffer, "this reduction has no form in place");
        let Reduction { operands, input, output, mode } = it;
        Progress::of(|| dynamic::reduce_scatter_requested(operands, output, input, self.handle(), mode))
    }

    /// Combines the inputs of the caller's sources in the topology, in their order. With no source,
    /// `output` is left alone.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let line = world.cartesian(&[Dimension::bounded(4)])?.unwrap();
    /// let mut beside = 0;
    /// line.neighbor_all_reduce(&rank, &mut beside, op::Sum)?;
    /// assert_eq!(beside, [1, 2, 4, 2][rank]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    fn neighbor_all_reduce(&self) = |it| {
        let (count, on) = (it.count()?, self.handle());
        Progress::of(|| collectives::neighbor_all_reduce(it.operands, count, on, it.mode))
    }
}

impl Communicator {
    /// Combines one value from every rank.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// assert_eq!(world.all_reduce_value(rank, op::Max)?, 3);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn all_reduce_value<T: Data>(&self, value: T, operator: impl Operator<T>) -> Result<T> {
        let mut result = value;
        self.all_reduce(&value, &mut result, operator)?;
        Ok(result)
    }
}

/// Sets `inout[i]` to `input[i]` combined with `inout[i]`, exactly as a collective would. Local.
///
/// ```
/// # use wasmpi_sdk::*;
/// let mut most = [1, 5];
/// reduce_local(&[3, 3], &mut most, op::Max)?;
/// assert_eq!(most, [3, 5]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[track_caller]
pub fn reduce_local<T: Data, P: Predefined<T>>(input: &[T], inout: &mut [T], _: P) -> Result<()> {
    let mut inout = inout;
    let it = prepare(&input, &mut inout, P::HANDLE, wit::Mode::Blocking)?;
    let location = std::panic::Location::caller();
    it.count().map_err(|error| error.at(location))?;
    let (input, inout) = (wit::address(input.as_ptr()), inout.region_mut()?);
    host(collectives::reduce_local(input, inout, P::HANDLE))
}
