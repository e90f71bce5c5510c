//! Our own platform file, in TOML.

use rustc_hash::FxHashSet;
use serde::Deserialize;
use toml::{Spanned, Value};
use wasmpi_marshal::Representation;

use super::{Group, Link, Mistake, Nodes, Platform};
use crate::units;

/// A number and a string both hold a quantity.
type Setting = Option<Spanned<Value>>;

/// A group, or at the top of the file what all groups start from.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Table {
    name: Setting,
    nodes: Setting,
    cores: Setting,
    speed: Setting,
    machine: Setting,
    latency: Setting,
    bandwidth: Setting,
    backbone: Setting,
    uplink: Option<Uplink>,
    file_system: Setting,
    #[serde(default, alias = "groups")]
    group: Vec<Spanned<Table>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Uplink {
    latency: Spanned<Value>,
    bandwidth: Spanned<Value>,
}

pub(super) fn parse(text: &str) -> Result<Platform, Mistake> {
    let top: Table = toml::from_str(text).map_err(|error| explain(text, &error))?;
    let only = [Spanned::new(0..0, Table::default())];
    let tables = if top.group.is_empty() {
        &only[..]
    } else {
        &top.group
    };
    let (mut groups, mut names) = (Vec::new(), FxHashSet::default());
    for (index, table) in tables.iter().enumerate() {
        let name = match tables.len() {
            1 => "node".to_owned(),
            _ => format!("group{index}"),
        };
        let group = group(table, &top, name)?;
        // Programs find out who shares a node by its name.
        if !names.insert(group.name.clone()) {
            return Err(Mistake {
                offset: table.span().start,
                message: format!("an earlier group is also named `{}`", group.name),
            });
        }
        groups.push(group);
    }
    Ok(Platform {
        groups,
        file_system: (top.file_system.as_ref())
            .map(|value| read(value, units::bandwidth))
            .transpose()?,
    })
}

/// Text that is copied from a page or a slide often has spaces that only look like spaces.
fn explain(text: &str, error: &toml::de::Error) -> Mistake {
    let offset = error.span().map_or(0, |span| span.start);
    let start = text.get(..offset).and_then(|before| before.rfind('\n'));
    let start = start.map_or(0, |end| end + 1);
    let line = text[start..].split(['\n', '#', '"', '\'']).next();
    match line
        .and_then(|line| line.find(|letter: char| letter.is_whitespace() && !letter.is_ascii()))
    {
        Some(place) => Mistake {
            offset: start + place,
            message: "this is a no-break or other special space; type an ordinary one".to_owned(),
        },
        None => Mistake {
            offset,
            message: error.message().to_owned(),
        },
    }
}

fn group(table: &Spanned<Table>, top: &Table, name: String) -> Result<Group, Mistake> {
    let (offset, table) = (table.span().start, table.get_ref());
    let mistake = |message: &str| Mistake {
        offset,
        message: message.to_owned(),
    };
    if !table.group.is_empty() {
        return Err(mistake("a group cannot have groups of its own"));
    }
    if table.file_system.is_some() {
        return Err(mistake(
            "all groups share one `file-system`; put it before the first of them",
        ));
    }
    macro_rules! setting {
        ($key:ident, $parse:expr) => {
            (table.$key.as_ref().or(top.$key.as_ref()))
                .map(|value| read(value, $parse))
                .transpose()?
        };
    }
    let link = |uplink: &Uplink| {
        Ok(Link {
            latency: read(&uplink.latency, units::latency)?,
            bandwidth: read(&uplink.bandwidth, units::bandwidth)?,
        })
    };
    let name = setting!(name, host_name).unwrap_or(name);
    Ok(Group {
        nodes: match setting!(nodes, count) {
            None => Nodes::Unbounded,
            Some(1) => Nodes::Listed(vec![(name.clone(), None)]),
            Some(count) => Nodes::Numbered {
                prefix: format!("{name}-"),
                numbers: vec![0..=count - 1],
                suffix: String::new(),
            },
        },
        name,
        cores: setting!(cores, count).unwrap_or(1),
        speed: setting!(speed, units::speed).unwrap_or(1.0),
        machine: setting!(machine, Representation::machine_name),
        link: Link {
            latency: setting!(latency, units::latency)
                .ok_or_else(|| mistake("the nodes need a latency, as in `latency = \"50us\"`"))?,
            bandwidth: setting!(bandwidth, units::bandwidth).ok_or_else(|| {
                mistake("the nodes need a bandwidth, as in `bandwidth = \"1Gbps\"`")
            })?,
        },
        backbone: setting!(backbone, units::bandwidth),
        uplink: (table.uplink.as_ref().or(top.uplink.as_ref()))
            .map(link)
            .transpose()?,
    })
}

fn read<T>(value: &Spanned<Value>, parse: fn(&str) -> Result<T, String>) -> Result<T, Mistake> {
    let parsed = match value.get_ref() {
        Value::String(text) => parse(text),
        Value::Integer(number) => parse(&number.to_string()),
        Value::Float(number) => parse(&number.to_string()),
        other => Err(format!(
            "this should be a number or a string, not of type {}",
            other.type_str()
        )),
    };
    parsed.map_err(|message| Mistake {
        offset: value.span().start,
        message,
    })
}

pub(super) fn count(text: &str) -> Result<u32, String> {
    let count = text.trim().parse().ok().filter(|&count| count > 0);
    count.ok_or_else(|| format!("`{text}` is not a whole number above 0"))
}

/// With a node's number it must fit `MPI_MAX_PROCESSOR_NAME`.
pub(super) fn host_name(text: &str) -> Result<String, String> {
    match (1..=200).contains(&text.len()) && !text.contains(char::is_control) {
        true => Ok(text.to_owned()),
        false => Err("a name has 1 to 200 bytes, and no control character".to_owned()),
    }
}
