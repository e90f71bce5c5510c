//! `wasmpi simulate`: its times against the known ones, SimGrid's SMPI and real runs, and what it
//! costs.

use super::kernels;
use crate::bench::{
    plan::{Figure, KIB, Launch, MIB, Quantity, Row, Size, Table},
    systems::{APPLICATIONS, KERNELS, SIMULATED, wasmpi},
};

/// SMPI with a latency and a bandwidth that flows share, and no correction of either.
const PLAIN_MODEL: &str = "--cfg=network/model:CM02 --cfg=network/crosstraffic:0 \
    --cfg=network/TCP-gamma:0 --cfg=smpi/host-speed:12.5Gf --log=root.thresh:error";

/// What `delayed_link.sh` sets. TCP has 1448 bytes of data in each 1514 that count for its 100 Mbit/s.
const DELAYED_LINK: &str = "--latency 1ms --bandwidth 95.6Mbps";

fn simulate(ranks: usize, options: &str, program: &str) -> Launch {
    let command = format!("{{wasmpi}} simulate -n {ranks} {options} {{{program}.wasm}}");
    Launch::new("wasmpi", command)
}

/// wasmpi and SMPI, on the same platform file.
fn both(ranks: usize, platform: &str, smpi_options: &str) -> [Launch; 2] {
    let smpi = format!(
        "{{smpirun}} -np {ranks} -platform {{{platform}.xml}} {PLAIN_MODEL} {smpi_options} {{{SIMULATED}.smpi}}"
    );
    [
        simulate(ranks, &format!("--platform {{{platform}.xml}}"), SIMULATED),
        Launch::new("SMPI", smpi),
    ]
}

fn against_known(name: &str, ranks: usize, size: Size, launch: &Launch) -> Row {
    let known = launch.case(&format!("known_{name}"), size).named("Known");
    Row::new(name, ranks, size, [launch.case(name, size), known]).within(0.02)
}

fn accuracy() -> [Table; 2] {
    let (mut known, mut peer) = (Vec::new(), Vec::new());
    for (name, ranks, platform) in [
        ("pingpong", 2, "cluster"),
        ("many_to_one", 16, "cluster"),
        ("shared_link", 16, "backbone"),
        ("halo", 16, "cluster"),
    ] {
        let launches = both(ranks, platform, "--cfg=smpi/simulate-computation:no");
        for size in [8, 16 * KIB, MIB].map(Size::Bytes) {
            known.push(against_known(name, ranks, size, &launches[0]));
            peer.push(Row::case(name, ranks, size, &launches).within(0.05));
        }
    }
    let unlike = simulate(2, "--speed 1=1/3", SIMULATED);
    known.push(against_known("slow_node", 2, Size::Count(1000), &unlike));
    [
        Table::new("Simulated against known times", Figure::Cost, known),
        Table::new("Simulated against SMPI's times", Figure::Cost, peer),
    ]
}

fn real_runs() -> [Table; 2] {
    let real = format!("sh {{delayed-link}} {{wasmpi}} {{{APPLICATIONS}.wasm}}");
    let rows = |compute: &str| {
        let options = format!("{DELAYED_LINK} --compute {compute}");
        let launches = [
            simulate(2, &options, APPLICATIONS),
            Launch::new("Real", &real),
        ];
        [
            ("heat", 2048),
            ("conjugate_gradients", 1024),
            ("sample_sort", 500_000),
        ]
        .map(|(name, size)| Row::case(name, 2, Size::Count(size), &launches))
    };
    let measured = rows("measured").map(|row| row.within(0.15));
    [
        Table::new("Measured against a delayed link", Figure::Cost, measured),
        Table::new(
            "Counted against a delayed link",
            Figure::Cost,
            rows("counted"),
        ),
    ]
}

fn speed() -> Table {
    let mut rows = Vec::new();
    for (ranks, scale) in [(64, 20), (1024, 1)] {
        for (name, steps) in [("stencil", 50), ("allreduce", 20), ("alltoall", 1)] {
            let size = Size::Count(scale * steps);
            let whole = |launch: Launch| {
                launch
                    .running(name, size)
                    .every(5)
                    .measure(Quantity::Elapsed)
            };
            let measures = both(ranks, "cluster", "").map(whole);
            rows.push(Row::new(name, ranks, size, measures).at_least(2.0));
        }
    }
    Table::new("The time to simulate", Figure::Speedup, rows)
}

fn costs() -> [Table; 2] {
    let computing = [
        simulate(1, "", SIMULATED),
        wasmpi(1, "", SIMULATED).named("run"),
    ]
    .map(|launch| {
        launch
            .running("stencil", Size::Count(100_000))
            .measure(Quantity::Elapsed)
    });
    let mut rows = vec![Row::new("only computing", 1, Size::None, computing).at_most(1.5)];
    let mut memory = Vec::new();
    for (name, steps) in [("stencil", 10), ("allreduce", 3)] {
        let steps = Size::Count(steps);
        let job = |ranks| simulate(ranks, "", SIMULATED).running(name, steps).every(5);
        let growth = [(10_000, "wasmpi"), (1000, "A tenth of it")]
            .map(|(ranks, name)| job(ranks).measure(Quantity::Elapsed).named(name));
        rows.push(Row::new(format!("{name} time"), 10_000, steps, growth).at_most(12.0));
        let peak = [job(10_000).measure(Quantity::Memory)];
        memory.push(
            Row::new(format!("{name} memory"), 10_000, steps, peak).at_most(2048.0 * MIB as f64),
        );
    }
    [
        Table::new("The cost of simulating", Figure::Cost, rows),
        Table::new("The footprint of simulating", Figure::Value, memory),
    ]
}

fn counting() -> Table {
    let launches = [
        simulate(1, "", KERNELS),
        wasmpi(1, "", KERNELS).named("run"),
    ];
    let kernels = [kernels::C, kernels::CXX].concat().into_iter();
    let rows = kernels.map(|(name, items)| Row::case(name, 1, Size::Count(items), &launches));
    Table::new("Counted against real computing", Figure::Cost, rows)
}

pub(super) fn tables() -> Vec<Table> {
    let tables = accuracy().into_iter().chain(real_runs());
    tables.chain([counting(), speed()]).chain(costs()).collect()
}
