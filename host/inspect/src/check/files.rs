//! Reads and writes of files: their buffers, and bytes that two ranks write with nothing to order them.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use wasmpi_engine::events::{Collective, FileUse, SiteId};
use wasmpi_engine::{Direction, Operation, Rank};

use super::Rule;
use super::log::Part;
use super::observer::RankChecker;
use super::pending::{Owner, Use};
use crate::Kind;

const CONFLICT: Rule = Rule(
    Kind::FileRace,
    "give each rank its own bytes; to overwrite another's, call MPI_File_sync in between, or use MPI_File_set_atomicity",
);
/// For all the files of a node. Each takes about 50 bytes.
const MOST_RUNS: usize = 1 << 21;

#[derive(Clone, Copy)]
struct Run {
    end: u64,
    rank: u32,
    site: SiteId,
}

/// What has been written to one file since it was last synchronized.
#[derive(Default)]
struct Written {
    /// The number of that call among the file's collectives, plus one.
    epoch: u32,
    /// By their first offsets. None overlaps another.
    runs: BTreeMap<u64, Run>,
    /// The members on this node that have closed it.
    closed: usize,
}

/// By the contexts of the files.
#[derive(Default)]
pub(super) struct Writes(FxHashMap<u64, Written>);

impl Written {
    /// Adds a run, unless another rank has written some of it: then gives that one, and the bytes.
    fn add(&mut self, mut start: u64, mut run: Run) -> Option<(Run, Range<u64>)> {
        while let Some((&first, &old)) = self.runs.range(..run.end).next_back() {
            let continues = old.end == start && (old.rank, old.site) == (run.rank, run.site);
            if old.end <= start && !continues {
                break;
            }
            if old.rank != run.rank {
                return Some((old, first.max(start)..old.end.min(run.end)));
            }
            self.runs.remove(&first);
            (start, run.end) = (start.min(first), run.end.max(old.end));
        }
        self.runs.insert(start, run);
        None
    }
}

impl RankChecker {
    pub(super) fn use_file(&mut self, mpi: &Rank, used: &FileUse<'_>) {
        self.count_traffic();
        self.check_variable(mpi, used.data);
        self.check_unwatched(used.data, used.direction == Direction::Read);
        let is_filled = used.direction == Direction::Read;
        self.touch_buffer(used.data, used.data.len(), is_filled, self.site);
        // Other threads fill a read's buffer at any time, so a change there tells nothing.
        if is_filled {
            return;
        }
        self.written_to_file = Some(used.data.clone());
        let (file, log) = (used.file, &self.checker.log);
        let Some(selection) = used.unordered.filter(|_| file.local_ranks().len() > 1) else {
            return;
        };
        let epoch = self.file_epochs.get(&file.context()).copied().unwrap_or(0);
        let Writes(files) = &mut *self.checker.writes.lock();
        let written = files.entry(file.context()).or_default();
        // Nobody leaves MPI_File_sync before all have entered it, so no earlier write is still to come.
        if std::mem::replace(&mut written.epoch, epoch) != epoch {
            written.runs.clear();
        }
        let kept: usize = files.values().map(|written| written.runs.len()).sum();
        if kept.saturating_add(selection.count_runs()) > MOST_RUNS {
            return log.unchecked(
                "the ranks wrote more than 2 million separate pieces of files, and the rest were not compared",
                "check a smaller problem",
            );
        }
        let (written, mut conflict) = (files.entry(file.context()).or_default(), None);
        selection.for_each_run(|start, len| {
            let (end, rank, site) = (start + len as u64, self.rank, self.site);
            conflict = conflict
                .take()
                .or(written.add(start, Run { end, rank, site }));
        });
        if let Some((other, Range { start, end })) = conflict {
            let (name, last) = (file.name(), end - 1);
            let message = format_args!(
                "two ranks write bytes {start} to {last} of {name}, and either may win"
            );
            log.note(
                CONFLICT,
                message,
                [Part::new(other.rank, other.site, ""), self.part("")],
            );
        }
    }

    /// For any call that returns, with the request that it may have started.
    pub(super) fn watch_written(&mut self, mpi: &Rank, request: u32) {
        if let Some(data) = self
            .written_to_file
            .take()
            .filter(|_| mpi.is_active(request))
        {
            self.begin_use(mpi, Owner::Request(request), &data, Use::Read);
        }
    }

    /// For any collective.
    pub(super) fn synchronize_file(&mut self, collective: &Collective<'_>) {
        let (file, context) = (collective.communicator, collective.communicator.context());
        match collective.operation {
            Operation::SyncFile | Operation::SetAtomicity | Operation::ResizeFile => {
                self.file_epochs
                    .insert(context, collective.sequence.wrapping_add(1));
            }
            Operation::CloseFile => {
                self.file_epochs.remove(&context);
                let Writes(files) = &mut *self.checker.writes.lock();
                let written = files.entry(context).or_default();
                written.closed += 1;
                if written.closed >= file.local_ranks().len() {
                    files.remove(&context);
                }
            }
            _ => {}
        }
    }
}
