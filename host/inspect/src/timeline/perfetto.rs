//! The timeline in Chrome's JSON trace format, which Perfetto opens. A node is a process, a rank a
//! thread, a call a slice, and a message a flow.

use std::fmt;
use std::io::{self, Write};

use serde_json::json;

use super::lane::{Lane, Transfer};
use super::{Timeline, node_of};
use crate::Escaped;

/// Nanoseconds, written exactly in the format's unit.
struct Microseconds(u64);

impl fmt::Display for Microseconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

impl Timeline<'_> {
    /// Writes the trace.
    pub fn write_trace(&self, mut out: impl Write) -> io::Result<()> {
        write!(out, r#"{{"displayTimeUnit":"ns","traceEvents":["#)?;
        let mut separator = "";
        // An event is its phase, its rank, its time, and further fields.
        let mut event = |phase: char, rank: u32, time: u64, fields: fmt::Arguments<'_>| {
            // Perfetto takes 0 for the idle thread, and a thread with a process's id for its main one.
            let process =
                u64::from(self.rows) + 1 + node_of(&self.nodes, self.report.ranks, rank) as u64;
            let (thread, time) = (u64::from(rank) + 1, Microseconds(time));
            let before = std::mem::replace(&mut separator, ",");
            writeln!(
                out,
                r#"{before}{{"ph":"{phase}","pid":{process},"tid":{thread},"ts":{time},{fields}}}"#
            )
        };
        for (first, name) in &self.nodes {
            let name = json!(name);
            event(
                'M',
                *first,
                0,
                format_args!(r#""name":"process_name","args":{{"name":{name}}}"#),
            )?;
        }
        let lines: Vec<_> = (self.lines.iter())
            .map(|line| {
                format!(
                    r#""name":{},"args":{{"source":{}"#,
                    json!(line.call()),
                    json!(line.place())
                )
            })
            .collect();
        for lane @ &Lane { rank, .. } in &self.lanes {
            event(
                'M',
                rank,
                0,
                format_args!(r#""name":"thread_name","args":{{"name":"rank {rank}"}}"#),
            )?;
            for call in &lane.calls {
                let (line, repeats) = (&lines[call.site as usize], call.repeats);
                let length = Microseconds(call.end.saturating_sub(call.start));
                event(
                    'X',
                    rank,
                    call.start,
                    format_args!(r#""dur":{length},{line},"calls":{repeats}}}"#),
                )?;
            }
            if let Some((from, to)) = lane.gap() {
                let length = Microseconds(to.saturating_sub(from));
                event(
                    'X',
                    rank,
                    from,
                    format_args!(r#""dur":{length},"name":"past the limit of events""#),
                )?;
            }
        }
        // Perfetto turns a flow to start at the earlier slice, which a receive that waits would be.
        // So each end is an empty slice of its own inside its call.
        for (id, message) in (1u64..).zip(&self.messages) {
            let sender = &self.lanes[message.from as usize];
            let (
                from,
                Transfer {
                    peer: to,
                    tag,
                    bytes,
                    call,
                    ..
                },
            ) = (sender.rank, message.send);
            let sent = sender.calls[call as usize].start;
            let about = format_args!(r#""dur":0,"args":{{"from":{from},"to":{to},"bytes":{bytes}"#);
            if tag < 0 {
                event(
                    'X',
                    from,
                    sent,
                    format_args!(r#""name":"access",{about}}}"#),
                )?;
                continue;
            }
            let about = format_args!(r#"{about},"tag":{tag}}},"bind_id":"{id:#x}""#);
            event(
                'X',
                from,
                sent,
                format_args!(r#""name":"sent",{about},"flow_out":true"#),
            )?;
            if let Some((_, receive)) = message.calls(&self.lanes) {
                let received = receive.end.saturating_sub(1).max(receive.start);
                event(
                    'X',
                    to,
                    received,
                    format_args!(r#""name":"received",{about},"flow_in":true"#),
                )?;
            }
        }
        for finding in &self.report.findings {
            let name = json!(Escaped(&finding.message).to_string());
            for (rank, time) in self.marks(finding) {
                event('i', rank, time, format_args!(r#""s":"t","name":{name}"#))?;
            }
        }
        writeln!(out, "]}}")
    }
}
