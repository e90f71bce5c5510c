//! SimGrid's platform files, as far as they describe one `<cluster>`.

use std::ops::RangeInclusive;

use roxmltree::{Document, Node, ParsingOptions};

use super::written::{count, host_name};
use super::{Group, Link, Mistake, Nodes, Platform};
use crate::{OPERATIONS_PER_SECOND, units};

const CONTAINERS: &[&str] = &["platform", "zone", "AS"];
/// A cluster's attributes that have no bearing on times.
const NAMING: &[&str] = &["id", "prefix", "suffix", "router_id"];
const UNDERSTOOD: &[&str] = &[
    "radical", "core", "speed", "power", "bw", "lat", "bb_bw", "bb_lat",
];
/// Other attributes may only repeat SimGrid's defaults.
const DEFAULTS: &[(&str, &str)] = &[
    ("sharing_policy", "SPLITDUPLEX"),
    ("sharing_policy", "FULLDUPLEX"),
    ("bb_sharing_policy", "SHARED"),
    ("topology", "FLAT"),
];

pub(super) fn parse(text: &str) -> Result<Platform, Mistake> {
    let options = ParsingOptions {
        allow_dtd: true,
        ..ParsingOptions::default()
    };
    let document = Document::parse_with_options(text, options).map_err(|error| {
        let lines = text
            .split_inclusive('\n')
            .take(error.pos().row as usize - 1);
        Mistake {
            offset: lines.map(str::len).sum(),
            message: error.to_string(),
        }
    })?;
    let mut groups = Vec::new();
    for element in document.descendants().filter(Node::is_element) {
        let message = match element.tag_name().name() {
            "cluster" if groups.is_empty() => {
                groups.push(cluster(element)?);
                continue;
            }
            name if CONTAINERS.contains(&name) => continue,
            "cluster" => "a second <cluster>".to_owned(),
            name => format!("<{name}>"),
        };
        return Err(Mistake {
            offset: element.range().start,
            message: format!(
                "wasmpi reads one <cluster> from a SimGrid file, and not {message}; write a TOML platform instead"
            ),
        });
    }
    match groups.is_empty() {
        true => Err(Mistake {
            offset: 0,
            message: "it has no <cluster>".to_owned(),
        }),
        false => Ok(Platform {
            groups,
            file_system: None,
        }),
    }
}

fn cluster(element: Node<'_, '_>) -> Result<Group, Mistake> {
    for attribute in element.attributes() {
        let (name, value) = (attribute.name(), attribute.value());
        if !(NAMING.contains(&name)
            || UNDERSTOOD.contains(&name)
            || DEFAULTS.contains(&(name, value)))
        {
            return Err(Mistake {
                offset: attribute.range().start,
                message: format!("wasmpi does not simulate a <cluster> with {name}=\"{value}\""),
            });
        }
    }
    // SimGrid once called the speed `power`.
    let speed_key = if element.has_attribute("power") {
        "power"
    } else {
        "speed"
    };
    // A message crosses both nodes' links and the backbone.
    let latency =
        2 * required(element, "lat", seconds)? + optional(element, "bb_lat", seconds)?.unwrap_or(0);
    Ok(Group {
        name: required(element, "id", host_name)?,
        nodes: Nodes::Numbered {
            prefix: optional(element, "prefix", affix)?.unwrap_or_default(),
            numbers: required(element, "radical", numbers)?,
            suffix: optional(element, "suffix", affix)?.unwrap_or_default(),
        },
        cores: optional(element, "core", count)?.unwrap_or(1),
        speed: required(element, speed_key, speed)?,
        machine: None,
        link: Link {
            latency,
            bandwidth: required(element, "bw", bytes_a_second)?,
        },
        backbone: optional(element, "bb_bw", bytes_a_second)?,
        uplink: None,
    })
}

type Parser<T> = fn(&str) -> Result<T, String>;

fn optional<T>(element: Node<'_, '_>, name: &str, parse: Parser<T>) -> Result<Option<T>, Mistake> {
    let read = |attribute: roxmltree::Attribute<'_, '_>| {
        parse(attribute.value()).map_err(|message| Mistake {
            offset: attribute.range().start,
            message,
        })
    };
    element.attribute_node(name).map(read).transpose()
}

fn required<T>(element: Node<'_, '_>, name: &str, parse: Parser<T>) -> Result<T, Mistake> {
    optional(element, name, parse)?.ok_or_else(|| Mistake {
        offset: element.range().start,
        message: format!("the <cluster> has no `{name}`"),
    })
}

/// SimGrid gives a bare number a `unit`.
fn with_unit(text: &str, unit: &str) -> String {
    match units::split(text) {
        Some((_, "")) => format!("{text}{unit}"),
        _ => text.to_owned(),
    }
}

fn seconds(text: &str) -> Result<u64, String> {
    units::latency(&with_unit(text, "s"))
}

fn bytes_a_second(text: &str) -> Result<f64, String> {
    units::bandwidth(&with_unit(text, "Bps"))
}

/// A flop is taken for one operation.
fn speed(text: &str) -> Result<f64, String> {
    let flops = units::split(text).map(|(number, unit)| (number, units::prefix(unit)));
    match flops {
        Some((number, (scale, "" | "f" | "flops"))) => {
            units::speed(&(number * scale / OPERATIONS_PER_SECOND).to_string())
        }
        _ => Err(format!("`{text}` is not one speed in flops, such as 1Gf")),
    }
}

/// Two of them and a number must fit `MPI_MAX_PROCESSOR_NAME`.
fn affix(text: &str) -> Result<String, String> {
    match text.len() <= 100 && !text.contains(char::is_control) {
        true => Ok(text.to_owned()),
        false => Err("it may have up to 100 bytes, and no control character".to_owned()),
    }
}

/// A list like `0-15,20`.
fn numbers(radical: &str) -> Result<Vec<RangeInclusive<u32>>, String> {
    let range = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let [first, last] = [first, last].map(|number| number.trim().parse::<u32>().ok());
        Some(first?..=last?).filter(|range| !range.is_empty())
    };
    let ranges: Option<Vec<_>> = radical.split(',').map(range).collect();
    let ranges = ranges.ok_or_else(|| {
        format!("`{radical}` is not a list of numbers and ranges, such as 0-15,20")
    })?;
    let mut sorted = ranges.clone();
    sorted.sort_by_key(|range| *range.start());
    match sorted
        .windows(2)
        .find(|pair| pair[1].start() <= pair[0].end())
    {
        Some(pair) => Err(format!("the radical has {} twice", pair[1].start())),
        None => Ok(ranges),
    }
}
