//! The calls that combine data: checking their arguments, and starting the algorithm.

use std::rc::Rc;

use wasmpi_marshal::{Buffer, Representation};

use super::Role;
use super::blocks::check_in_place;
use super::call::Header;
use super::combiner::Combiner;
use super::reduce::{Audience, Reduce};
use super::scan::Scan;
use crate::communicator::Communicator;
use crate::datatypes::Region;
use crate::error::{Result, count, error, require};
use crate::operation::{Mode, Operation};
use crate::rank::Rank;
use crate::request::{Made, Step};

/// What a reduction combines; `collectives.wit` describes the fields.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Operands {
    pub input: Option<i64>,
    pub output: i64,
    pub datatype: u32,
    pub operator: u32,
}

/// How many items of a result each rank gets.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Shares {
    Even(i64),
    Listed(Vec<i64>),
}

impl Operands {
    /// The input of `count` items, wherever it is.
    #[inline]
    pub(super) fn input(self, count: i64) -> Region {
        Region {
            address: self.input.unwrap_or(self.output),
            count,
            datatype: self.datatype,
        }
    }

    #[inline]
    pub(super) fn output(self, count: i64) -> Region {
        Region {
            address: self.output,
            count,
            datatype: self.datatype,
        }
    }
}

impl Rank {
    #[inline(always)]
    pub(super) fn combiner(
        &self,
        operands: Operands,
        communicator: &Communicator,
    ) -> Result<Combiner> {
        Combiner::new(
            operands.operator,
            operands.datatype,
            self.committed(operands.datatype)?,
            communicator.codec.memory(),
        )
    }

    /// A reduction of `count` items in which the caller takes `taken`, from item `first`.
    #[inline(always)]
    fn check_reduce(
        &self,
        operands: Operands,
        communicator: &Communicator,
        audience: Audience,
        items: i64,
        first: u64,
        taken: i64,
    ) -> Result<Reduce> {
        let only_receives = communicator.is_inter() && audience == Audience::Root(communicator.me);
        let in_place = operands.input.is_none() && !only_receives;
        check_in_place(
            in_place,
            !communicator.is_inter()
                && !matches!(audience, Audience::Root(root) if root != communicator.me),
        )?;
        Ok(Reduce {
            count: count(items)?,
            combiner: self.combiner(operands, communicator)?,
            input: (!only_receives)
                .then(|| self.buffer(operands.input(items)))
                .transpose()?,
            output: self.buffer(operands.output(taken))?,
            audience,
            first,
            in_place,
            parts: None,
        })
    }

    #[inline]
    fn launch_reduce(
        &mut self,
        communicator: Rc<Communicator>,
        header: Header,
        reduce: Reduce,
    ) -> Result<Step> {
        let header = Header {
            operator: reduce.combiner.code(),
            ..header
        };
        self.launch(communicator, header, async move |call| {
            reduce.run(call).await.map(|()| Made::Nothing)
        })
    }

    /// `collectives.reduce`
    pub fn reduce(
        &mut self,
        operands: Operands,
        count: i64,
        root: i32,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let communicator = self.communicator(communicator)?.clone();
        let role = Role::new(&communicator, root)?;
        let header = Header::rooted(Operation::Reduce, mode, role.root);
        let Some(root) = role.root else {
            return self.launch(communicator, header, async |_| Ok(Made::Nothing));
        };
        let reduce = self.check_reduce(
            operands,
            &communicator,
            Audience::Root(root),
            count,
            0,
            if role.is_root { count } else { 0 },
        )?;
        self.launch_reduce(communicator, header, reduce)
    }

    /// `collectives.all-reduce`
    pub fn all_reduce(
        &mut self,
        operands: Operands,
        count: i64,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let communicator = self.communicator(communicator)?.clone();
        let reduce =
            self.check_reduce(operands, &communicator, Audience::Everyone, count, 0, count)?;
        self.launch_reduce(
            communicator,
            Header::new(Operation::AllReduce, mode),
            reduce,
        )
    }

    /// `collectives.reduce-scatter`
    pub fn reduce_scatter(
        &mut self,
        operands: Operands,
        shares: Shares,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let communicator = self.communicator(communicator)?.clone();
        let (rank, size) = (communicator.rank() as usize, communicator.own.len());
        let (total, first, taken) = match &shares {
            &Shares::Even(each) => (
                u128::from(count(each)?) * size as u128,
                each as u128 * rank as u128,
                each,
            ),
            Shares::Listed(counts) => {
                require!(
                    counts.len() == size,
                    ARG,
                    "{} counts are listed for {size} ranks",
                    counts.len()
                );
                let sum = |counts: &[i64]| {
                    counts
                        .iter()
                        .map(|&each| count(each).map(u128::from))
                        .sum::<Result<u128>>()
                };
                (sum(counts)?, sum(&counts[..rank])?, counts[rank])
            }
        };
        let total = i64::try_from(total)
            .map_err(|_| error!(COUNT, "the counts add up to {total}, which is too many"))?;
        let mut reduce = self.check_reduce(
            operands,
            &communicator,
            Audience::Parts,
            total,
            first as u64,
            taken,
        )?;
        let counts = (0..size).map(|rank| match &shares {
            Shares::Even(each) => *each as u64,
            Shares::Listed(counts) => counts[rank] as u64,
        });
        let bytes = reduce.count * communicator.codec.agreed_size(reduce.output.datatype());
        reduce.parts = Reduce::parts(&communicator, bytes, counts);
        self.launch_reduce(
            communicator,
            Header::new(Operation::ReduceScatter, mode),
            reduce,
        )
    }

    /// `collectives.scan`
    pub fn scan(
        &mut self,
        operands: Operands,
        count: i64,
        inclusive: bool,
        communicator: u32,
        mode: Mode,
    ) -> Result<Step> {
        let communicator = self.communicator(communicator)?.clone();
        communicator.require_intra()?;
        let has_output = inclusive || communicator.me > 0;
        let scan = Scan {
            input: self.buffer(operands.input(count))?,
            output: if has_output {
                self.buffer(operands.output(count))?
            } else {
                Buffer::empty()
            },
            combiner: self.combiner(operands, &communicator)?,
            in_place: operands.input.is_none(),
            inclusive,
        };
        let header = Header::new(
            if inclusive {
                Operation::Scan
            } else {
                Operation::ExclusiveScan
            },
            mode,
        );
        self.launch(
            communicator,
            Header {
                operator: scan.combiner.code(),
                ..header
            },
            async move |call| scan.run(call).await.map(|()| Made::Nothing),
        )
    }

    /// `collectives.reduce-local`
    pub fn reduce_local(&mut self, input: i64, inout: Region, operator: u32) -> Result<()> {
        let (input, target) = (
            self.buffer(Region {
                address: input,
                ..inout
            })?,
            self.buffer(inout)?,
        );
        let Combiner::Predefined(reduction, _) = Combiner::new(
            operator,
            inout.datatype,
            target.datatype(),
            Representation::WASM32,
        )?
        else {
            return Err(error!(
                OP,
                "operator {operator:#x} is the guest's own, so the guest applies it"
            ));
        };
        reduction.fold(&[input.source(), target.source()], &target);
        Ok(())
    }
}
