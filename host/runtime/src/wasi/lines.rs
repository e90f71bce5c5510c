//! Merges the output of many ranks into whole lines.
//!
//! A rank's unfinished line is kept back. If it stays unfinished, as a prompt does, it is shown, and
//! the lines of other ranks wait a while for its end.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::{Duration, Instant};

const PROMPT_DELAY: Duration = Duration::from_millis(50);
const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// The most that is kept back of one line, and of the lines that wait.
const MOST_KEPT: usize = 1 << 20;

struct Kept {
    bytes: Vec<u8>,
    since: Instant,
}

impl Kept {
    fn new() -> Self {
        Self {
            bytes: Vec::new(),
            since: Instant::now(),
        }
    }
}

#[derive(Default)]
pub(super) struct Lines {
    is_tagged: bool,
    unfinished: BTreeMap<u32, Kept>,
    /// The rank whose unfinished line has been shown.
    open: Option<u32>,
    waiting: Option<Kept>,
    /// What is to be written next.
    pub(super) ready: Vec<u8>,
}

impl Lines {
    pub(super) fn new(is_tagged: bool) -> Self {
        Self {
            is_tagged,
            ..Self::default()
        }
    }

    pub(super) fn write(&mut self, rank: u32, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let ends_line = piece.ends_with(b"\n");
            if self.open == Some(rank) {
                self.ready.extend_from_slice(piece);
                if ends_line {
                    self.release_waiting();
                }
            } else if ends_line {
                let start = self
                    .unfinished
                    .remove(&rank)
                    .map(|line| line.bytes)
                    .unwrap_or_default();
                let target = match self.open {
                    Some(_) => &mut self.waiting.get_or_insert_with(Kept::new).bytes,
                    None => &mut self.ready,
                };
                start_line(target, self.is_tagged.then_some(rank), &start);
                target.extend_from_slice(piece);
            } else {
                let line = &mut self.unfinished.entry(rank).or_insert_with(Kept::new).bytes;
                line.extend_from_slice(piece);
                if line.len() > MOST_KEPT {
                    self.show(rank);
                }
            }
        }
        if self
            .waiting
            .as_ref()
            .is_some_and(|waiting| waiting.bytes.len() > MOST_KEPT)
        {
            self.break_line();
        }
    }

    /// Shows the unfinished line of `rank`, if it has one.
    pub(super) fn show(&mut self, rank: u32) {
        if let Some(line) = self.unfinished.remove(&rank) {
            self.break_line();
            start_line(&mut self.ready, self.is_tagged.then_some(rank), &line.bytes);
            self.open = Some(rank);
        }
    }

    /// Shows what has been kept back for too long.
    pub(super) fn show_overdue(&mut self, now: Instant) {
        if self
            .waiting
            .as_ref()
            .is_some_and(|waiting| now - waiting.since >= LONGEST_WAIT)
        {
            self.break_line();
        }
        if self.open.is_none()
            && let Some((&rank, _)) = self
                .unfinished
                .iter()
                .find(|(_, line)| now - line.since >= PROMPT_DELAY)
        {
            self.show(rank);
        }
    }

    pub(super) fn show_all(&mut self) {
        if self.waiting.is_some() {
            self.break_line();
        }
        while let Some(&rank) = self.unfinished.keys().next() {
            self.show(rank);
        }
    }

    /// Ends the line that has been shown, so that something else can follow.
    pub(super) fn break_line(&mut self) {
        if self.open.is_some() {
            self.ready.push(b'\n');
            self.release_waiting();
        }
    }

    fn release_waiting(&mut self) {
        self.open = None;
        self.ready.extend(
            self.waiting
                .take()
                .into_iter()
                .flat_map(|waiting| waiting.bytes),
        );
    }
}

fn start_line(target: &mut Vec<u8>, tag: Option<u32>, start: &[u8]) {
    if let Some(rank) = tag {
        write!(target, "[{rank}] ").expect("a vector takes any bytes");
    }
    target.extend_from_slice(start);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn taken(lines: &mut Lines) -> String {
        String::from_utf8(std::mem::take(&mut lines.ready)).unwrap()
    }

    #[test]
    fn lines_wait_for_the_end_of_a_prompt() {
        let mut lines = Lines::new(true);
        lines.write(0, b"n? ");
        lines.write(1, b"one\ntw");
        assert_eq!(taken(&mut lines), "[1] one\n");
        lines.show_overdue(Instant::now() + PROMPT_DELAY);
        lines.write(1, b"o\n");
        assert_eq!(taken(&mut lines), "[0] n? ");
        lines.write(0, b"4\n");
        assert_eq!(taken(&mut lines), "4\n[1] two\n");
    }

    #[test]
    fn a_prompt_that_never_ends_is_broken_off() {
        let mut lines = Lines::new(false);
        lines.write(0, b"n? ");
        lines.show(0);
        lines.write(1, b"one\n");
        lines.show_overdue(Instant::now() + LONGEST_WAIT);
        assert_eq!(taken(&mut lines), "n? \none\n");
    }

    #[test]
    fn the_end_of_the_job_loses_nothing_and_adds_no_newline() {
        let mut lines = Lines::new(false);
        lines.write(1, b"b");
        lines.write(0, b"a");
        lines.show_all();
        assert_eq!(taken(&mut lines), "a\nb");
    }
}
