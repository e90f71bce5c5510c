//! The steps that make a call on a file succeed or fail alike for all its members.

use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::collective::Call;
use crate::error::{Error, Refusal, Result, error};

/// Returns once every member has come, and fails for all unless they have the same `value`.
pub(super) async fn require_same<T>(call: &Call, what: &str, value: T) -> Result<()>
where
    T: Display + PartialEq + Serialize + DeserializeOwned,
{
    let compare = |all: Vec<T>| match all.iter().position(|value| *value != all[0]) {
        Some(rank) => Err(error!(
            NOT_SAME,
            "every rank must give the same {what}, but rank 0 gave {} and rank {rank} gave {}",
            all[0],
            all[rank]
        )),
        None => Ok(()),
    };
    call.agree(&value, compare).await.map(drop)
}

/// Has the first member do `work`, and gives every member its outcome.
pub(super) async fn from_first<T>(call: &Call, work: impl Future<Output = Result<T>>) -> Result<T>
where
    T: Copy + Send + Sync + Serialize + DeserializeOwned + 'static,
{
    let outcome = match call.communicator.me {
        0 => Some(work.await.map_err(Refusal::from)),
        _ => None,
    };
    let told = call.announce(0, outcome, |outcome| outcome.map_err(Error::from));
    Ok(*told.await?)
}

/// Has each node's leader do `work`, which fails for all if it fails for one.
pub(super) async fn on_each_node(
    call: &Call,
    work: impl Future<Output = Result<()>>,
) -> Result<()> {
    let own = &call.communicator;
    let is_leader = own.me == own.node_map.leader();
    require_all(call, if is_leader { work.await } else { Ok(()) }).await
}

/// Returns once every member has come, and fails for all if it has failed for one.
pub(super) async fn require_all(call: &Call, outcome: Result<()>) -> Result<()> {
    let failure = outcome.err().map(Refusal::from);
    let first = |all: Vec<Option<Refusal>>| match all.into_iter().flatten().next() {
        Some(failure) => Err(failure.into()),
        None => Ok(()),
    };
    call.agree(&failure, first).await.map(drop)
}
