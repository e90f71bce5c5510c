//! Shares out the cores of a host among the nodes that run on it.

use wasmpi_net::Member;

pub(super) struct Share {
    pub(super) workers: usize,
    /// There are more nodes than cores.
    pub(super) is_contended: bool,
}

impl Share {
    /// Works out the share of node `here`, and binds this thread and its future ones to it.
    pub(super) fn take(members: &[Member], here: usize) -> Self {
        let own = &members[here];
        let rivals = |members: &[Member]| {
            members
                .iter()
                .filter(|member| own.shares_cores_with(member))
                .count()
        };
        let (place, sharers) = (rivals(&members[..here]), rivals(members).max(1));
        let part = |whole: usize| whole * place / sharers..whole * (place + 1) / sharers;
        // A control group's quota can make this fewer than the cores.
        let usable = std::thread::available_parallelism().map_or(1, usize::from);
        if sharers > 1 && usable >= sharers {
            wasmpi_platform::confine_to(&own.cores()[part(own.cores().len())]);
        }
        Self {
            workers: part(usable).len().max(1),
            is_contended: usable < sharers,
        }
    }
}
