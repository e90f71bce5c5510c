//! Collectives in which each receiver says how much it wants.

use wasmpi_marshal::Buffer;

use super::call::Call;
use super::exchange::{Exchange, Pattern};
use crate::error::{Result, error};

impl Call {
    /// The root has `all`, and gives each member as much as its `own` buffer holds.
    pub(crate) async fn scatter_requested(
        &self,
        all: Option<&Buffer>,
        own: Option<&Buffer>,
        root: u32,
    ) -> Result<()> {
        let codec = self.communicator.codec;
        let bytes = own.map(|own| own.count() * codec.agreed_size(own.datatype()));
        let mut ask = Exchange::new(self, Pattern::Gather(root));
        ask.address(bytes.iter().map(|bytes| (root, Ok(self.encode(bytes)))))?;
        let asked = ask.finish().await?;
        let mut deal = Exchange::new(self, Pattern::Scatter(root));
        if let Some(all) = all {
            let wanted = asked.blocks().map(|it| Ok((it.source, it.decode()?)));
            deal_in_order(self, &mut deal, all, &wanted.collect::<Result<Vec<_>>>()?)?;
        }
        let dealt = deal.finish().await?;
        if let Some(own) = own {
            dealt.only()?.deliver(self, own);
        }
        Ok(())
    }

    /// Adds up the `items` of the members of the caller's group: those before it, and all.
    pub(crate) async fn sum_counts(&self, items: u64) -> Result<(u64, u64)> {
        let running_totals = |counts: Vec<u64>| {
            let mut totals = vec![0_u64];
            for count in counts {
                totals.push(totals[totals.len() - 1].saturating_add(count));
            }
            Ok(totals)
        };
        let totals = self.agree(&items, running_totals).await?;
        let own = &self.communicator.own;
        let before = |member: u32| totals[member as usize] - totals[own.start as usize];
        Ok((before(self.communicator.me), before(own.end)))
    }
}

/// Gives each member the next so many bytes of `data`.
fn deal_in_order(
    call: &Call,
    deal: &mut Exchange<'_>,
    data: &Buffer,
    wanted: &[(u32, u64)],
) -> Result<()> {
    let size = call.communicator.codec.agreed_size(data.datatype());
    let mut next = 0u64;
    deal.address(wanted.iter().map(|&(member, bytes)| {
        let first = next;
        next = next.saturating_add(bytes.div_ceil(size.max(1)));
        (member, call.typed(data.items(first, next - first), false))
    }))?;
    if next != if size == 0 { 0 } else { data.count() } {
        call.note(error!(
            COUNT,
            "the ranks asked for {next} items, but the total was given as {}",
            data.count()
        ));
    }
    Ok(())
}
