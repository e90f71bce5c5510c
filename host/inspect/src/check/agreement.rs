//! Whether the members of a collective agree.

use super::Rule;
use super::collectives::Member;
use super::payload::{Block, Payload, Side};
use crate::Kind;

const fn rule(help: &'static str) -> Rule {
    Rule(Kind::CollectiveMismatch, help)
}
const CALL: Rule =
    rule("all members of a communicator must make the same collective calls in the same order");
const FORM: Rule = rule("blocking, nonblocking and persistent collectives never match each other");
const ROOT: Rule = rule("all members must name the same root");
const OPERATOR: Rule = rule("all members must name the same operator");
pub(super) const DATA: Rule = rule(
    "what one member sends and another receives must have the same count and basic datatypes; a count is for one block, not for all",
);

/// Whether those that are there differ.
pub(super) fn differ<T: PartialEq>(terms: impl Iterator<Item = Option<T>>) -> bool {
    let mut terms = terms.flatten();
    (terms.next()).is_some_and(|first| terms.any(|other| other != first))
}

/// The first thing that members, given in order, disagree on.
pub(super) fn disagreement(members: &[Member]) -> Option<(Rule, String)> {
    let terms = || members.iter().map(|member| &member.terms);
    let (rule, message) = if differ(terms().map(|terms| Some(terms.operation))) {
        (
            CALL,
            "ranks make different collective calls at the same point",
        )
    } else if differ(terms().map(|terms| Some(terms.mode))) {
        (FORM, "ranks use different forms of one collective")
    } else if differ(terms().map(|terms| terms.root)) {
        (ROOT, "ranks name different roots")
    } else if differ(terms().map(|terms| terms.operator)) {
        (OPERATOR, "ranks name different operators")
    } else {
        let payloads: Vec<_> = terms().map(|terms| &terms.payload).collect();
        return unequal_data(&payloads).map(|message| (DATA, message));
    };
    Some((rule, message.to_owned()))
}

/// The same for their data alone.
pub(super) fn unequal_data(members: &[&Payload]) -> Option<String> {
    if differ(members.iter().map(|member| member.shares.as_ref())) {
        return Some("ranks list different counts".to_owned());
    }
    let mut operands = members.iter().filter_map(|member| member.operand.as_ref());
    let Some((first, words)) = operands.next() else {
        return unequal_blocks(members);
    };
    let (_, other) =
        operands.find(|other| Block::difference(Some(first), Some(&other.0)).is_some())?;
    Some(format!("ranks reduce {words} with {other}"))
}

fn unequal_blocks(members: &[&Payload]) -> Option<String> {
    let receivers: Vec<&Payload> = (members.iter().copied())
        .filter(|member| !matches!(member.receives, Side::Nothing))
        .collect();
    let from = |member: u32| receivers.partition_point(|receiver| receiver.member < member);
    let are_even = (receivers.iter()).all(|member| matches!(member.receives, Side::Even(_)));
    // Once one even sender agrees with all even receivers, one of them speaks for the rest.
    let mut groups_compared = Vec::new();
    for sender in members {
        let Payload { peers, sends, .. } = sender;
        let compare = |receiver: &Payload, skipped| {
            let sent = sends.at(receiver.rank, skipped)?;
            let how = Block::difference(sent, receiver.receives.at(sender.rank, skipped)?)?;
            let (from, to) = (sender.world_rank, receiver.world_rank);
            Some(format!("from rank {from} to rank {to}, {how}"))
        };
        let addressed = receivers.get(from(peers.start)..from(peers.end))?.iter();
        let among = |most| (addressed.clone().take(most)).find_map(|receiver| compare(receiver, 0));
        let found = match sends {
            Side::Nothing => None,
            Side::Even(_) if are_even && groups_compared.contains(&peers.start) => among(1),
            Side::Even(_) => {
                groups_compared.push(peers.start);
                groups_compared.dedup();
                among(usize::MAX)
            }
            Side::Listed(_) => among(usize::MAX),
            Side::Addressed(blocks) => blocks.chunk_by(|a, b| a.0 == b.0).find_map(|blocks| {
                let receiver = receivers.get(from(peers.start.saturating_add(blocks[0].0)))?;
                (0..blocks.len()).find_map(|skipped| compare(receiver, skipped))
            }),
        };
        if found.is_some() {
            return found;
        }
    }
    None
}
