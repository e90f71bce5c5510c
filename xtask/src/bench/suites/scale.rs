//! How wasmpi's time and memory grow with the job, and what a waiting job costs.

use crate::bench::{
    plan::{Figure, KIB, Launch, MIB, Measure, Quantity, Row, Size, Table},
    systems::{CASES, wasmpi},
};

/// These launches are long, and their figures steady.
const EVERY: usize = 3;
const GROWTH: f64 = 12.0;

/// A process of its own for one case, so that the peak memory is that case's.
fn job(ranks: usize, name: &str, size: Size) -> Launch {
    wasmpi(ranks, "", CASES).running(name, size).every(EVERY)
}

fn memory(ranks: usize, name: &str, size: Size) -> Measure {
    job(ranks, name, size).measure(Quantity::Memory)
}

fn tenfold(label: &str, ranks: usize, size: Size, [large, small]: [Measure; 2]) -> Row {
    let measures = [large.named("This job"), small.named("A tenth of it")];
    Row::new(label, ranks, size, measures)
}

/// The time and the memory of a case, against those of a job with a tenth of the ranks or size.
fn growth(name: &str, jobs: [(usize, Size); 2]) -> [Row; 2] {
    let times = jobs.map(|(ranks, size)| job(ranks, name, size).case(name, size));
    let peaks = jobs.map(|(ranks, size)| memory(ranks, name, size));
    let (ranks, size) = jobs[0];
    [("time", times), ("memory", peaks)]
        .map(|(what, pair)| tenfold(&format!("{name} {what}"), ranks, size, pair).at_most(GROWTH))
}

pub(super) fn tables() -> Vec<Table> {
    let counted = |count| [count, count / 10].map(|count| (2, Size::Count(count)));
    let mut rows = Vec::new();
    let word = Size::Bytes(8);
    rows.extend(growth("allreduce", [(10_000, word), (1000, word)]));
    let one = Size::Count(1);
    let jobs = [10_000, 1000].map(|ranks| job(ranks, "iterations", one).measure(Quantity::Elapsed));
    rows.push(tenfold("whole job time", 10_000, Size::None, jobs).at_most(GROWTH));
    rows.extend(growth("unreceived_messages", counted(100_000)));
    rows.extend(growth("pending_receives", counted(100_000)));
    // Both are past the caches; crossing from one level to the next would measure the hardware.
    let long = [160 * MIB, 16 * MIB].map(|bytes| (2, Size::Bytes(bytes)));
    rows.extend(growth("pingpong", long));
    let [time, peak] = growth("iterations", counted(1_000_000));
    rows.extend([time, peak.at_most(1.05)]);
    let queues =
        [10_000, 1000].map(|count| wasmpi(2, "", CASES).case("matching", Size::Count(count)));
    rows.push(tenfold("matching time", 2, Size::Count(10_000), queues).at_most(1.2));

    let per_rank = memory(10_000, "allreduce", word).per(10_000);
    let idle = job(4, "idle", Size::Count(1000)).every(5);
    let footprint = [
        Row::new("allreduce memory a rank", 10_000, word, [per_rank]).at_most(50.0 * KIB as f64),
        Row::new(
            "idle share of a core",
            4,
            Size::None,
            [idle.measure(Quantity::Load)],
        )
        .at_most(2.0),
    ];
    vec![
        Table::new("Ten times the job", Figure::Cost, rows),
        Table::new("Footprint", Figure::Value, footprint),
    ]
}
