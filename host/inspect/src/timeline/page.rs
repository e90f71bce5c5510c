//! The timeline as one HTML page that needs nothing else. `page/run.js` describes its data.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::json;

use super::lane::Lane;
use super::{Timeline, shown};

const TEMPLATE: &str = include_str!("page/index.html");
const STYLE: &str = include_str!("page/style.css");
/// They become one module, so each follows those that it imports, and their names must differ.
const MODULES: &[&str] = &[
    include_str!("page/dom.js"),
    include_str!("page/numbers.js"),
    include_str!("page/run.js"),
    include_str!("page/view.js"),
    include_str!("page/lanes.js"),
    include_str!("page/overlay.js"),
    include_str!("page/cluster.js"),
    include_str!("page/hover.js"),
    include_str!("page/cursor.js"),
    include_str!("page/chart.js"),
    include_str!("page/matrix.js"),
    include_str!("page/main.js"),
];

#[derive(Serialize)]
struct Data<L, M> {
    #[serde(flatten)]
    about: serde_json::Value,
    lanes: L,
    messages: M,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PackedLane {
    rank: u32,
    start: u64,
    end: u64,
    in_mpi: u64,
    gap: Option<(u64, u64)>,
    calls: Vec<u64>,
}

impl From<&Lane> for PackedLane {
    fn from(lane: &Lane) -> Self {
        let mut time = lane.start;
        let calls = lane.calls.iter().flat_map(|call| {
            let pause = call
                .start
                .saturating_sub(std::mem::replace(&mut time, call.end));
            let length = call.end.saturating_sub(call.start);
            [pause, length, call.site.into(), call.repeats.into()]
        });
        Self {
            rank: lane.rank,
            start: lane.start,
            end: lane.end,
            in_mpi: lane
                .time
                .values()
                .map(|total| total.amount)
                .fold(0, u64::saturating_add),
            gap: lane.gap(),
            calls: calls.collect(),
        }
    }
}

/// An array that is written without being collected.
struct Streamed<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Streamed<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// JSON without a `<`, so that no text in it can end its script element.
struct InScript;

impl serde_json::ser::Formatter for InScript {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        out.write_all(text.replace('<', r"\u003c").as_bytes())
    }
}

impl Timeline<'_> {
    /// Writes the page.
    pub fn write_page(&self, title: &str, mut out: impl Write) -> io::Result<()> {
        let template = TEMPLATE.replace("<!-- style -->", &format!("<style>\n{STYLE}</style>"));
        let (head, tail) = template
            .split_once("<!-- data and code -->")
            .expect("the template has a place for them");
        write!(out, r#"{head}<script id="data" type="application/json">"#)?;
        let messages = self.messages.iter().flat_map(|message| {
            let send = message.send;
            [
                self.lanes[message.from as usize].rank.into(),
                send.call.into(),
                send.peer.into(),
                message.receipt.map_or(-1, |(_, call)| call.into()),
                send.bytes as i64,
                send.tag.into(),
            ]
        });
        let data = Data {
            about: self.about(title),
            lanes: Streamed(self.lanes.iter().map(PackedLane::from)),
            messages: Streamed(messages),
        };
        data.serialize(&mut serde_json::Serializer::with_formatter(
            &mut out, InScript,
        ))?;
        write!(out, "</script>\n<script type=\"module\">\n")?;
        for module in MODULES {
            let without_imports = module.rsplit(".js\";\n").next().unwrap_or(module);
            out.write_all(without_imports.as_bytes())?;
        }
        write!(out, "</script>{tail}")
    }

    fn about(&self, title: &str) -> serde_json::Value {
        let sites = self.lines.iter().map(|line| {
            json!({
                "call": line.call(),
                "place": line.place(),
                "text": line.text,
                "calls": line.time.count,
                "time": line.time.amount,
            })
        });
        let cells = self.cells();
        let cells = cells
            .iter()
            .map(|((from, to), total)| (from, to, total.count, total.amount));
        let findings = self.report.findings.iter().map(|finding| {
            json!({
                "severity": finding.severity,
                "text": finding.to_string(),
                "marks": self.marks(finding),
            })
        });
        json!({
            "title": shown(title),
            "outcome": self.report.outcome,
            "ranks": self.rows.max(1),
            "worldSize": self.report.ranks.max(1),
            "spawned": self.report.spawned,
            "nodes": self.nodes,
            "cores": self.cores,
            "sites": Streamed(sites),
            "ranksInCell": self.ranks_in_cell(),
            "cells": Streamed(cells),
            "findings": Streamed(findings),
            "cluster": self.cluster.as_ref().map(|cluster| cluster.to_json(&self.lanes)),
        })
    }
}
