//! Units, platform files, placement, and the sharing of links.

use wasmpi_simulation::{Flows, Link, Platform, units};

#[test]
fn quantities_are_read_as_people_type_them() {
    for text in [
        "50us",
        "50 µs",
        "50μs",
        "0.05ms",
        " 50000 ns",
        "5e-5s",
        "50 USEC",
    ] {
        assert_eq!(units::latency(text), Ok(50_000), "{text}");
    }
    for text in [
        "1Gbps",
        "1 Gbit/s",
        "1gbps",
        "125MB/s",
        "125 MBps",
        "1e9bps",
        "1000 Mb/s",
        "1Gbit",
    ] {
        assert_eq!(units::bandwidth(text), Ok(125e6), "{text}");
    }
    assert_eq!(units::bandwidth("2 KiB/s"), Ok(2048.0));
    for text in ["0.25", "1/4", "25%", "0.25x"] {
        assert_eq!(units::speed(text), Ok(0.25), "{text}");
    }
    for text in [
        "",
        "50",
        "-1us",
        "NaN s",
        "inf s",
        "1,5ms",
        "5 minutes",
        "é",
    ] {
        assert!(units::latency(text).is_err(), "{text}");
    }
    for text in [
        "",
        "1G",
        "1GB",
        "0bps",
        "1000",
        "1 Gbps fast",
        "1Gé/s",
        "1 İps",
    ] {
        assert!(units::bandwidth(text).is_err(), "{text}");
    }
    for text in ["0", "1/0", "0/0", "fast"] {
        assert!(units::speed(text).is_err(), "{text}");
    }
}

const LINKS: &str = "latency = '1us'\nbandwidth = '1GB/s'\n";

#[test]
fn groups_fill_in_order_and_open_ones_share_the_rest() {
    let groups = "[[group]]\nname = 'a'\nnodes = 2\ncores = 2\n[[group]]\nname = 'b'\ncores = 2\n[[group]]\nname = 'c'";
    let platform = Platform::parse(&format!("{LINKS}{groups}")).unwrap();
    let hosts = |ranks| {
        let hosts = platform.clone().place(ranks).unwrap().hosts.into_iter();
        Vec::from_iter(hosts.map(|host| format!("{} {:?}", host.name, host.ranks))).join(", ")
    };
    assert_eq!(hosts(3), "a-0 0..2, a-1 2..3");
    assert_eq!(
        hosts(9),
        "a-0 0..2, a-1 2..4, b-0 4..6, b-1 6..7, c-0 7..8, c-1 8..9"
    );
    let small = Platform::parse(&format!("{LINKS}nodes = 3")).unwrap();
    assert!(small.place(4).unwrap_err().contains("3 cores"));
}

#[test]
fn a_simgrid_cluster_has_the_latency_of_a_whole_route() {
    let text = r#"<?xml version='1.0'?><!DOCTYPE platform SYSTEM "simgrid.dtd"><platform version="4.1">
        <cluster id="c" prefix="n" suffix=".org" radical="0-6,9" speed="25Gf" core="4" bw="125MBps" lat="20us" bb_bw="2.25GBps" bb_lat="5e-6"/>
        </platform>"#;
    let platform = Platform::parse(text).unwrap();
    assert!(platform.clone().place(33).unwrap_err().contains("32 cores"));
    let cluster = platform.place(32).unwrap();
    let (group, last) = (&cluster.groups[0], &cluster.hosts[7]);
    let link = Link {
        latency: 45_000,
        bandwidth: 125e6,
    };
    assert_eq!(
        (&*last.name, last.ranks.clone(), group.speed, group.link),
        ("n9.org", 28..32, 2.0, link)
    );
    assert_eq!(group.backbone, Some(2.25e9));
}

#[test]
fn a_mistake_is_named_and_placed() {
    let cluster = r#"<platform><cluster id="c" radical="0-3" speed="1Gf" bw="1GBps" lat="1us""#;
    for (text, place, words) in [
        (format!("{LINKS}bandwith = 1"), "bandwith", "unknown field"),
        (format!("{LINKS}[[group]]\ncores = 0"), "0", "above 0"),
        (format!("{LINKS}machine = 'vax'"), "'vax'", "s390x"),
        (
            format!("{LINKS}name = 'a'\n[[group]]\n[[group]] # 2"),
            "[[group]] # 2",
            "also named `a`",
        ),
        (format!("{LINKS}cores =\u{a0}2"), "\u{a0}", "no-break"),
        ("latency = 50".to_owned(), "50", "with its unit"),
        (
            "latency = 0\n[[group]]".to_owned(),
            "[[group]]",
            "need a bandwidth",
        ),
        (
            format!(r#"{cluster} topology="TORUS"/></platform>"#),
            "topology",
            "TORUS",
        ),
        (
            format!("{cluster}/><link/></platform>"),
            "<link",
            "not <link>",
        ),
    ] {
        let mistake = Platform::parse(&text).unwrap_err();
        assert!(
            text[mistake.offset..].starts_with(place),
            "{text}: {mistake:?}"
        );
        assert!(mistake.message.contains(words), "{mistake:?}");
    }
}

#[test]
fn a_flow_that_is_held_back_elsewhere_leaves_its_share_to_the_others() {
    let mut flows = Flows::new([10e9, 2e9]);
    flows.start(0, &[0, 1], 2000, "held back");
    flows.start(0, &[0], 12_000, "free");
    assert_eq!(flows.next_end(0), Some(1000));
    assert_eq!(
        (flows.pop_ended(1000), flows.pop_ended(1000)),
        (Some("held back"), None)
    );
    // It has carried 8,000 bytes at 8 a nanosecond, and now gets all 10.
    assert_eq!(flows.next_end(1000), Some(1400));
}

#[test]
fn no_link_carries_more_than_its_bandwidth_and_every_flow_fills_one() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let capacities = [(); 6].map(|()| 1e6 * f64::from(random.u32(1..1000)));
        let (mut flows, mut now) = (Flows::new(capacities), 0);
        let mut under_way: Vec<Option<Vec<usize>>> = Vec::new();
        for step in 0.. {
            if step < 30 {
                let route = random.choose_multiple(0..6, 1 + step % 3);
                let bytes = random.u64(1..100_000);
                let slowest = route
                    .iter()
                    .map(|&link| capacities[link])
                    .fold(f64::MAX, f64::min);
                let earliest = now as f64 + bytes as f64 / slowest * 1e9;
                flows.start(now, &route, bytes, (under_way.len(), earliest));
                under_way.push(Some(route));
            }
            let Some(end) = flows.next_end(now) else {
                break;
            };
            let usage = |&link: &usize| flows.load(link) / capacities[link];
            assert!((0..6).all(|link| usage(&link) < 1.0 + 1e-9), "seed {seed}");
            for route in under_way.iter().flatten() {
                assert!(
                    route.iter().any(|link| usage(link) > 1.0 - 1e-9),
                    "seed {seed}"
                );
            }
            now = if step < 30 {
                random.u64(now..=end)
            } else {
                end
            };
            while let Some((index, earliest)) = flows.pop_ended(now) {
                assert!(now as f64 >= earliest - 1e-3, "seed {seed}");
                under_way[index] = None;
            }
        }
        assert!(under_way.iter().all(Option::is_none), "seed {seed}");
    }
}
