//! The collective calls that open, resize, flush and close a file.

use std::sync::Arc;

use wasmpi_marshal::MAX_FILE_BYTES;

use super::agreement::{from_first, on_each_node, require_same};
use super::{AccessMode, Direction, Dispatcher, Effort, File, Location, Opening};
use crate::collective::Call;
use crate::error::{Error, Result, error};

/// Work that moves no data, and work that waits for the disk itself.
pub(super) const BRIEF: Effort = Effort {
    bytes: 0,
    is_blocking: true,
};
const LONG: Effort = Effort {
    bytes: usize::MAX,
    ..BRIEF
};

impl File {
    /// Opens it once on each node: first where it may have to be made.
    pub(crate) async fn open(&self, call: &Call) -> Result<()> {
        let (mode, own) = (self.mode, &self.communicator);
        let terms = format!("{:?} with mode {:#x}", self.name(), mode.0);
        require_same(call, "file", terms).await?;
        let end = from_first(call, async {
            self.open_here(mode.has(AccessMode::CREATE)).await?;
            let appends = mode.has(AccessMode::APPEND);
            let end = if appends { self.size().await? } else { 0 };
            self.local.home.replace_pointer(end);
            Ok(end)
        });
        self.pointer.set(end.await?);
        if !own.node_map.spans_nodes() {
            return Ok(());
        }
        let elsewhere = async {
            if own.me == 0 {
                return Ok(());
            }
            self.open_here(false).await.map_err(|error| {
                let node = &own.process.node.config.processor;
                let cause = format_args!("{error} on {node}; the nodes must share its file system");
                Error::new(error.class(), cause)
            })
        };
        on_each_node(call, elsewhere).await
    }

    async fn open_here(&self, creates: bool) -> Result<()> {
        let opening = Opening {
            reads: !self.mode.has(AccessMode::WRONLY),
            writes: !self.mode.is_read_only(),
            creates,
            is_exclusive: creates && self.mode.has(AccessMode::EXCL),
        };
        let location = self.location.clone();
        let open = move || location.open(opening);
        let opened = (self.dispatcher).perform(&*self.location, "open", BRIEF, open);
        let storage = opened.await?;
        self.local.storage.get_or_init(|| storage);
        Ok(())
    }

    pub(crate) async fn close(&self, call: &Call) -> Result<()> {
        self.finish_accesses().await;
        call.synchronize().await?;
        if self.mode.has(AccessMode::DELETE_ON_CLOSE) {
            return from_first(call, self.dispatcher.delete(self.location.clone())).await;
        }
        if self.mode.is_read_only() {
            return Ok(());
        }
        on_each_node(call, self.perform("write", LONG, |file| file.flush())).await
    }

    pub(crate) async fn sync(&self, call: &Call) -> Result<()> {
        self.finish_accesses().await;
        call.synchronize().await?;
        if self.mode.is_read_only() {
            return Ok(());
        }
        on_each_node(call, self.perform("flush", LONG, |file| file.sync())).await
    }

    pub(crate) async fn set_atomic(&self, call: &Call, is_atomic: bool) -> Result<()> {
        self.finish_accesses().await;
        require_same(call, "atomicity", is_atomic).await?;
        self.is_atomic.set(is_atomic);
        Ok(())
    }

    /// Checks the argument of [`Self::resize`].
    pub(crate) fn check_size(&self, size: i64) -> Result<u64> {
        self.mode.require_random_access()?;
        self.require_allowed(Direction::Write)?;
        let valid = u64::try_from(size).ok().filter(|&it| it <= MAX_FILE_BYTES);
        valid.ok_or_else(|| error!(ARG, "size {size} is not between 0 and 2^62"))
    }

    /// Gives it `size` bytes or, if it only `allocates`, room for at least so many.
    pub(crate) async fn resize(&self, call: &Call, size: u64, allocates: bool) -> Result<()> {
        self.finish_accesses().await;
        require_same(call, "size", size).await?;
        let resize = self.perform("resize", LONG, move |file| match allocates {
            true if size == 0 => Ok(()),
            true => file.allocate(size),
            false => file.set_size(size),
        });
        from_first(call, resize).await
    }
}

impl Dispatcher {
    pub(crate) async fn delete(&self, location: Arc<dyn Location>) -> Result<()> {
        let doomed = location.clone();
        let remove = move || doomed.remove();
        self.perform(&*location, "delete", LONG, remove).await
    }
}
