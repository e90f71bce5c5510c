//! Merges the output of many ranks in the order in which it is written, but keeps a line together
//! as long as nobody could tell.
//!
//! While a rank is in the middle of a line, what others write waits. The rest of the line may go
//! ahead of that only if the rank has not communicated meanwhile: then the program cannot have put
//! the two in order. With tags, which are for telling ranks apart, the rest always goes ahead.

use std::collections::VecDeque;
use std::io::Write;
use std::time::Duration;

/// For how long an unfinished line is kept back in the hope of writing it in one piece, which is
/// what keeps it apart from the lines of other nodes.
const PROMPT_DELAY: Duration = Duration::from_millis(50);
/// For how long an unfinished line may hold up others.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// A piece of this length is a full buffer of a long line, and no dot of a progress bar.
const FULL_BUFFER: usize = 64;
const MOST_KEPT_BYTES: usize = 1 << 20;
const MOST_KEPT_RUNS: usize = 4096;

/// A rank's time between two calls in which it may hear from another.
pub(super) trait Stretch {
    fn goes_on(&self) -> bool;
}

/// Bytes that stay together.
struct Run<S> {
    bytes: Vec<u8>,
    unfinished: Option<Unfinished<S>>,
}

struct Unfinished<S> {
    rank: u32,
    stretch: S,
    since: Duration,
    is_flushed: bool,
}

pub(super) struct Lines<S> {
    is_tagged: bool,
    runs: VecDeque<Run<S>>,
    /// What is to be written next.
    pub(super) ready: Vec<u8>,
    /// Whether what has been released ends in the middle of a line.
    is_in_line: bool,
}

impl<S: Stretch> Lines<S> {
    pub(super) fn new(is_tagged: bool) -> Self {
        Self {
            is_tagged,
            runs: VecDeque::new(),
            ready: Vec::new(),
            is_in_line: false,
        }
    }

    pub(super) fn write(
        &mut self,
        rank: u32,
        stretch: S,
        mut bytes: &[u8],
        is_flushed: bool,
        now: Duration,
    ) {
        let mut latest = Unfinished {
            rank,
            stretch,
            since: now,
            is_flushed,
        };
        if let Some(run) = self.unfinished_run(rank) {
            let end = bytes.iter().position(|&byte| byte == b'\n');
            let piece;
            (piece, bytes) = bytes.split_at(end.map_or(bytes.len(), |end| end + 1));
            run.bytes.extend_from_slice(piece);
            let earlier = run.unfinished.take();
            if end.is_none() {
                if let Some(earlier) = earlier.filter(|_| piece.len() < FULL_BUFFER) {
                    latest.since = earlier.since;
                }
                run.unfinished = Some(latest);
                return self.release(now);
            }
        }
        let end = bytes.iter().rposition(|&byte| byte == b'\n');
        let (lines, rest) = bytes.split_at(end.map_or(0, |end| end + 1));
        self.push(rank, lines, None);
        self.push(rank, rest, Some(latest));
        self.release(now);
    }

    fn unfinished_run(&mut self, rank: u32) -> Option<&mut Run<S>> {
        let is_tagged = self.is_tagged;
        (self.runs.iter_mut()).find(|run| run.open(is_tagged).is_some_and(|line| line.rank == rank))
    }

    fn push(&mut self, rank: u32, bytes: &[u8], unfinished: Option<Unfinished<S>>) {
        if bytes.is_empty() {
            return;
        }
        let last = self
            .runs
            .pop_back_if(|last| last.open(self.is_tagged).is_none());
        let mut joined = last.map_or_else(Vec::new, |last| last.bytes);
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            if self.is_tagged {
                write!(joined, "[{rank}] ").expect("a vector takes any bytes");
            }
            joined.extend_from_slice(line);
        }
        let bytes = joined;
        self.runs.push_back(Run { bytes, unfinished });
    }

    /// Makes ready what need not wait any longer.
    pub(super) fn release(&mut self, now: Duration) {
        while let Some(first) = self.runs.front() {
            let Some(line) = first.open(self.is_tagged) else {
                self.release_first();
                continue;
            };
            let (age, is_full) = (now.saturating_sub(line.since), self.is_full());
            if self.runs.len() > 1 && (age >= LONGEST_WAIT || is_full && !line.stretch.goes_on()) {
                self.release_first();
                continue;
            }
            if line.is_flushed || age >= PROMPT_DELAY || is_full {
                self.show_first();
            }
            return;
        }
    }

    /// Whether `rank` should wait before it writes more, for another is busy with a long line.
    pub(super) fn holds_up(&self, rank: u32) -> bool {
        let line = self
            .runs
            .front()
            .and_then(|first| first.unfinished.as_ref());
        line.is_some_and(|line| line.rank != rank) && self.is_full()
    }

    fn is_full(&self) -> bool {
        let bytes: usize = self.runs.iter().map(|run| run.bytes.len()).sum();
        bytes > MOST_KEPT_BYTES || self.runs.len() > MOST_KEPT_RUNS
    }

    /// Stops keeping back the unfinished line of `rank`.
    pub(super) fn flush(&mut self, rank: u32) {
        if let Some(Run {
            unfinished: Some(line),
            ..
        }) = self.unfinished_run(rank)
        {
            line.is_flushed = true;
        }
    }

    pub(super) fn release_all(&mut self) {
        while !self.runs.is_empty() {
            self.release_first();
        }
    }

    /// Ends the line on show, so that something of wasmpi's own can follow.
    pub(super) fn break_line(&mut self) {
        if std::mem::take(&mut self.is_in_line) {
            self.ready.push(b'\n');
        }
    }

    fn release_first(&mut self) {
        self.show_first();
        self.runs.pop_front();
        if self.is_tagged && !self.runs.is_empty() {
            self.break_line();
        }
    }

    fn show_first(&mut self) {
        let bytes = &mut self.runs[0].bytes;
        if let Some(&last) = bytes.last() {
            self.is_in_line = last != b'\n';
            self.ready.append(bytes);
        }
    }
}

impl<S: Stretch> Run<S> {
    /// Its last line, if that may still be continued.
    fn open(&self, is_tagged: bool) -> Option<&Unfinished<S>> {
        (self.unfinished.as_ref()).filter(|line| is_tagged || line.stretch.goes_on())
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    const START: Duration = Duration::ZERO;

    impl Stretch for &Cell<bool> {
        fn goes_on(&self) -> bool {
            self.get()
        }
    }

    fn taken(lines: &mut Lines<&Cell<bool>>) -> String {
        String::from_utf8(std::mem::take(&mut lines.ready)).unwrap()
    }

    #[test]
    fn a_line_stays_whole_until_its_rank_communicates() {
        let (first, later) = (Cell::new(true), Cell::new(true));
        let mut lines = Lines::new(false);
        lines.write(0, &first, b"a", false, START);
        lines.write(1, &later, b"one\ntw", false, START);
        assert_eq!(taken(&mut lines), "");
        lines.write(0, &first, b"b\nc", true, START);
        lines.write(1, &later, b"o\nthree\n", false, START);
        assert_eq!(taken(&mut lines), "ab\none\ntwo\nc");
        first.set(false);
        lines.write(0, &later, b"d\n", true, START);
        assert_eq!(taken(&mut lines), "three\nd\n");
    }

    #[test]
    fn a_line_that_never_ends_lets_others_pass_and_gains_no_byte() {
        let running = Cell::new(true);
        let mut lines = Lines::new(false);
        lines.write(0, &running, b"working", false, START);
        lines.write(1, &running, b"one\n", true, START);
        lines.release(PROMPT_DELAY);
        assert_eq!(taken(&mut lines), "working");
        lines.write(0, &running, b".", true, LONGEST_WAIT);
        assert_eq!(taken(&mut lines), ".one\n");
    }

    #[test]
    fn a_long_line_holds_others_up_for_as_long_as_it_grows() {
        let (running, buffer) = (Cell::new(true), "x".repeat(MOST_KEPT_BYTES));
        let mut lines = Lines::new(false);
        for step in 0..3 {
            lines.write(0, &running, buffer.as_bytes(), false, LONGEST_WAIT * step);
            lines.write(1, &running, buffer.as_bytes(), false, LONGEST_WAIT * step);
        }
        assert!(lines.holds_up(1) && !lines.holds_up(0));
        lines.write(0, &running, b"\n", true, LONGEST_WAIT * 3);
        assert_eq!(taken(&mut lines).find('\n'), Some(3 * MOST_KEPT_BYTES));
    }

    #[test]
    fn tagged_lines_stay_whole_or_get_another_tag() {
        let over = Cell::new(false);
        let mut lines = Lines::new(true);
        lines.write(0, &over, b"n? ", true, START);
        lines.write(1, &over, b"one\ntw", true, START);
        lines.write(0, &over, b"4\nend", true, START);
        lines.release(LONGEST_WAIT);
        lines.write(1, &over, b"o\n", true, LONGEST_WAIT);
        assert_eq!(
            taken(&mut lines),
            "[0] n? 4\n[1] one\n[1] tw\n[0] end\n[1] o\n"
        );
    }
}
