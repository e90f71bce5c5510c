//! Whether the members of a collective agree.

use wasmpi_marshal::PeerBuffer;

use super::Rule;
use super::collectives::Member;
use super::log::items;
use super::messages::describe_mismatch;
use super::terms::{Side, Terms};
use crate::Kind;

const fn rule(help: &'static str) -> Rule {
    Rule(Kind::CollectiveMismatch, help)
}
const CALL: Rule =
    rule("all members of a communicator must make the same collective calls in the same order");
const FORM: Rule = rule("blocking, nonblocking and persistent collectives never match each other");
const ROOT: Rule = rule("all members must name the same root");
const OPERATOR: Rule = rule("all members must name the same operator");
const DATA: Rule = rule(
    "what one member sends and another receives must have the same count and basic datatypes; a count is for one block, not for all",
);

/// How two blocks differ that must have the same signature.
fn difference(sent: Option<&PeerBuffer>, received: Option<&PeerBuffer>) -> Option<String> {
    let [sent, received] = [sent, received].map(|block| block.filter(|block| !block.is_empty()));
    if let (Some(sent), Some(received)) = (sent, received) {
        let (ours, theirs) = (sent.datatype(), received.datatype());
        if ours.is_packed() || theirs.is_packed() {
            return None;
        }
        if let Some(mismatch) =
            (ours.signature()).mismatch(sent.count(), &theirs.signature(), received.count())
        {
            return Some(describe_mismatch(mismatch));
        }
    }
    let [sent, received] = [sent, received].map(|block| {
        block.map_or(0, |block| {
            block.datatype().signature().elements() * block.count()
        })
    });
    let noun = if sent == 1 { "element" } else { "elements" };
    (sent != received).then(|| format!("a block of {sent} {noun} is received as one of {received}"))
}

/// The first thing that members, given in order, disagree on.
pub(super) fn disagreement(members: &[Member]) -> Option<(Rule, String)> {
    fn differ<'a, T: PartialEq>(
        members: &'a [Member],
        term: impl Fn(&'a Terms) -> Option<T>,
    ) -> bool {
        let mut terms = members.iter().filter_map(|member| term(&member.terms));
        terms
            .next()
            .is_some_and(|first| terms.any(|other| other != first))
    }
    let found = |rule, message: &str| Some((rule, message.to_owned()));
    if differ(members, |terms| Some(terms.operation)) {
        return found(
            CALL,
            "ranks make different collective calls at the same point",
        );
    } else if differ(members, |terms| Some(terms.mode)) {
        return found(FORM, "ranks use different forms of one collective");
    } else if differ(members, |terms| terms.root) {
        return found(ROOT, "ranks name different roots");
    } else if differ(members, |terms| terms.operator) {
        return found(OPERATOR, "ranks name different operators");
    } else if differ(members, |terms| terms.shares.as_ref()) {
        return found(DATA, "ranks list different counts");
    }
    let mut operands = members
        .iter()
        .filter_map(|member| member.terms.operand.as_ref());
    if let Some(first) = operands.next() {
        let other = operands.find(|other| difference(Some(first), Some(other)).is_some())?;
        return found(
            DATA,
            &format!("ranks reduce {} with {}", items(first), items(other)),
        );
    }
    unequal_blocks(members).map(|message| (DATA, message))
}

fn unequal_blocks(members: &[Member]) -> Option<String> {
    let receivers: Vec<&Member> = (members.iter())
        .filter(|member| !matches!(member.terms.receives, Side::Nothing))
        .collect();
    let has_lists =
        (receivers.iter()).any(|member| matches!(member.terms.receives, Side::Listed(_)));
    // Once one even sender agrees with all even receivers, one of them speaks for the rest.
    let mut groups_compared = Vec::new();
    for sender in members {
        let Terms { peers, sends, .. } = &sender.terms;
        let from = receivers.partition_point(|receiver| receiver.terms.member < peers.start);
        let to = receivers.partition_point(|receiver| receiver.terms.member < peers.end);
        let compared = match sends {
            Side::Nothing => continue,
            Side::Even(_) if !has_lists && groups_compared.contains(&peers.start) => 1,
            Side::Even(_) => {
                groups_compared.push(peers.start);
                groups_compared.dedup();
                usize::MAX
            }
            Side::Listed(_) => usize::MAX,
        };
        for receiver in receivers[from..to].iter().take(compared) {
            let blocks = sends
                .at(receiver.terms.rank())
                .zip(receiver.terms.receives.at(sender.terms.rank()));
            if let Some(how) = blocks.and_then(|(sent, received)| difference(sent, received)) {
                return Some(format!(
                    "from rank {} to rank {}, {how}",
                    sender.rank, receiver.rank
                ));
            }
        }
    }
    None
}
