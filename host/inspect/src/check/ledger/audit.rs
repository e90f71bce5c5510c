//! Compares the ledgers of all nodes. They come from peers, so any index in them may be wrong.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use wasmpi_engine::events::SiteId;

use super::{Ledger, Runs};
use crate::check::agreement::{DATA, differ, unequal_data};
use crate::check::log::{Log, Part};
use crate::check::messages::TYPE_MISMATCH;
use crate::{Finding, Site};

struct Audit<'a> {
    ledgers: &'a [Ledger],
    log: Log,
    /// Those of all nodes, numbered anew.
    sites: FxHashMap<Site, SiteId>,
}

/// The mismatches between nodes.
pub fn audit(ledgers: &[Ledger]) -> Vec<Finding> {
    let (log, sites) = Default::default();
    let mut audit = Audit {
        ledgers,
        log,
        sites,
    };
    audit.compare_messages();
    audit.compare_collectives();
    let sites: FxHashMap<_, _> = audit
        .sites
        .into_iter()
        .map(|(site, id)| (id, site))
        .collect();
    audit.log.findings(&|id| sites[&id].clone())
}

/// The ends that meet, once for each stretch in which neither changes.
fn pairs(sent: &Runs, received: &Runs) -> Vec<(u32, u32)> {
    let [mut sent, mut received] = [sent, received].map(|runs| runs.iter().copied().peekable());
    let mut pairs = Vec::new();
    while let Some((send, receive)) = sent.peek_mut().zip(received.peek_mut()) {
        pairs.extend(send.0.zip(receive.0));
        let common = send.1.min(receive.1);
        (send.1, receive.1) = (send.1 - common, receive.1 - common);
        sent.next_if(|run| run.1 == 0);
        received.next_if(|run| run.1 == 0);
    }
    pairs
}

impl Audit<'_> {
    fn part(&mut self, ledger: &Ledger, rank: u32, site: u32, detail: &str) -> Part {
        let site = ledger.sites.get(&site).cloned().unwrap_or_default();
        let next = SiteId(self.sites.len() as u32);
        Part::new(rank, *self.sites.entry(site).or_insert(next), detail)
    }

    fn compare_messages(&mut self) {
        let ledgers = self.ledgers.iter();
        let sent: FxHashMap<_, _> = (ledgers.clone())
            .flat_map(|ledger| {
                (ledger.sent.iter()).map(move |(route, runs)| (route, (ledger, runs)))
            })
            .collect();
        for to in ledgers {
            for (route @ &(_, sender, receiver, _), received) in
                to.received.iter().map(|it| (&it.0, &it.1))
            {
                let Some(&(from, sent)) = sent.get(route) else {
                    continue;
                };
                for (send, receive) in pairs(sent, received) {
                    if let Some(send) = from.ends.get(send as usize)
                        && let Some(receive) = to.ends.get(receive as usize)
                        && let Some(message) = send.block.mismatch(&receive.block)
                    {
                        let parts = [
                            self.part(from, sender, send.site, &send.words),
                            self.part(to, receiver, receive.site, &receive.words),
                        ];
                        self.log.note(TYPE_MISMATCH, message, parts);
                    }
                }
            }
        }
    }

    fn compare_collectives(&mut self) {
        let ledgers = self.ledgers;
        let mut meetings = BTreeMap::<_, Vec<_>>::new();
        for (node, ledger) in ledgers.iter().enumerate() {
            for &(context, number, party) in &ledger.collectives {
                meetings
                    .entry((context, number))
                    .or_default()
                    .push((node, party));
            }
        }
        let mut compared = FxHashSet::default();
        for meeting in meetings
            .values()
            .filter(|meeting| compared.insert(*meeting))
        {
            let parties = meeting.iter().filter_map(|&(node, party)| {
                Some((&ledgers[node], ledgers[node].parties.get(party as usize)?))
            });
            // The engine reports these itself.
            if differ(parties.clone().map(|(_, party)| Some(party.operation)))
                || differ(parties.clone().map(|(_, party)| party.root))
            {
                continue;
            }
            let mut members: Vec<_> = parties
                .flat_map(|(ledger, party)| {
                    party.members.iter().map(move |member| (ledger, member))
                })
                .collect();
            members.sort_by_key(|(_, (payload, ..))| payload.member);
            let payloads: Vec<_> = members.iter().map(|(_, (payload, ..))| payload).collect();
            if let Some(message) = unequal_data(&payloads) {
                let parts: Vec<_> = (members.iter())
                    .map(|(ledger, (payload, site, words))| {
                        self.part(ledger, payload.world_rank, *site, words)
                    })
                    .collect();
                self.log.note(DATA, message, parts);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_of_unlike_lengths_are_paired_in_order() {
        let sent = vec![(Some(0), 3), (Some(1), 2), (Some(2), 9)];
        let received = vec![(Some(5), 1), (None, 3), (Some(6), 2)];
        assert_eq!(pairs(&sent, &received), [(0, 5), (1, 6), (2, 6)]);
    }
}
