//! Views, and the pointers that move through them.
//!
//! Pointers are kept as *positions*, which count the bytes that a view shows. A guest's *offsets*
//! count etypes.

use std::rc::Rc;

use wasmpi_marshal::{Datatype, MAX_FILE_BYTES, Representation, Tiling};

use super::File;
use super::agreement::{from_first, require_all, require_same};
use super::lifetime::BRIEF;
use crate::account::Charge;
use crate::collective::Call;
use crate::communicator::Communicator;
use crate::error::{Error, Result, error, require};

/// How a file stores typed data; `files.wit` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum DataRepresentation {
    Native,
    Internal,
    External32,
}

impl DataRepresentation {
    fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Internal => "internal",
            Self::External32 => "external32",
        }
    }
}

/// What a seek counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Whence {
    Start,
    Current,
    End,
}

#[derive(Clone)]
pub(super) struct View {
    pub(super) tiling: Tiling,
    etype_bytes: u64,
    /// What the file holds.
    pub(super) stored: Representation,
    _charge: Option<Rc<Charge>>,
}

impl View {
    /// Every byte, as a file shows when it is opened.
    pub(super) fn whole(own: &Communicator) -> Self {
        Self {
            tiling: Tiling::new(0, Datatype::byte()),
            etype_bytes: 1,
            stored: own.codec.memory(),
            _charge: None,
        }
    }

    pub(super) fn position(&self, offset: i128) -> Result<u64> {
        let most = MAX_FILE_BYTES / self.etype_bytes;
        require!(
            (0..=most.into()).contains(&offset),
            ARG,
            "offset {offset} is not between 0 and {most}"
        );
        Ok(offset as u64 * self.etype_bytes)
    }

    /// Part of an etype counts as a whole one.
    fn offset(&self, position: u64) -> u64 {
        position.div_ceil(self.etype_bytes)
    }

    fn byte_offset(&self, position: u64) -> Result<u64> {
        Ok(self.tiling.select(position, 1)?.offset(0))
    }
}

/// The arguments of `files.set-view`.
pub(crate) struct ViewRequest {
    pub(crate) displacement: Option<i64>,
    pub(crate) etype: Datatype,
    pub(crate) filetype: Datatype,
    pub(crate) representation: DataRepresentation,
}

impl File {
    /// Gives the displacement. If one member's view is wrong, all keep the ones that they have.
    pub(crate) async fn set_view(&self, call: &Call, request: &ViewRequest) -> Result<u64> {
        self.finish_accesses().await;
        let charge = self.check_view(request).and_then(|()| {
            let account = self.communicator.process.account;
            account.charge(request.filetype.footprint())
        });
        require_all(call, charge.as_ref().map(drop).map_err(Error::clone)).await?;
        let name = request.representation.name().to_owned();
        require_same(call, "data representation", name).await?;
        let shared = from_first(call, async { Ok(self.local.home.replace_pointer(0)) }).await?;
        let displacement = match request.displacement {
            Some(given) => given as u64,
            None => self.view.borrow().byte_offset(shared)?,
        };
        self.pointer.set(0);
        self.view.replace(View {
            tiling: Tiling::new(displacement, &request.filetype),
            etype_bytes: request.etype.size().max(1),
            stored: match request.representation {
                DataRepresentation::Native => self.communicator.codec.memory(),
                DataRepresentation::Internal => Representation::WASM64,
                DataRepresentation::External32 => Representation::EXTERNAL32,
            },
            _charge: Some(Rc::new(charge?)),
        });
        Ok(displacement)
    }

    fn check_view(&self, request: &ViewRequest) -> Result<()> {
        let (etype, filetype, rank) = (&request.etype, &request.filetype, self.communicator.me);
        match request.displacement {
            Some(given) => require!(
                given as u64 <= MAX_FILE_BYTES,
                ARG,
                "rank {rank}'s displacement {given} is not between 0 and 2^62"
            ),
            None => require!(
                self.mode.is_sequential(),
                ARG,
                "MPI_DISPLACEMENT_CURRENT is only for a file opened with MPI_MODE_SEQUENTIAL"
            ),
        }
        require!(
            filetype.size().is_multiple_of(etype.size()),
            TYPE,
            "rank {rank}'s filetype has {} bytes, which are no whole number of etypes of {}",
            filetype.size(),
            etype.size()
        );
        let tile = Tiling::new(0, filetype).select(0, filetype.size() as usize);
        let tile =
            tile.map_err(|_| error!(IO, "rank {rank}'s filetype has a negative displacement"))?;
        require!(
            !filetype.goes_back(),
            IO,
            "rank {rank}'s filetype has displacements that decrease"
        );
        require!(
            tile.is_ascending() || self.mode.is_read_only(),
            IO,
            "rank {rank}'s filetype has displacements that overlap, in a file that may be written"
        );
        Ok(())
    }

    /// Where the etype at `offset` starts in the file.
    pub(crate) fn byte_offset(&self, offset: i64) -> Result<u64> {
        let view = self.view.borrow();
        view.byte_offset(view.position(offset.into())?)
    }

    pub(crate) async fn shared_position(&self) -> Result<u64> {
        let position = self.advance_shared(0).await;
        Ok(self.view.borrow().offset(position))
    }

    pub(crate) async fn seek(&self, offset: i64, whence: Whence) -> Result<u64> {
        self.mode.require_random_access()?;
        // Asking where it is must not round it.
        if (offset, whence) != (0, Whence::Current) {
            let position = self.sought(self.pointer.get(), offset, whence).await?;
            self.pointer.set(position);
        }
        Ok(self.view.borrow().offset(self.pointer.get()))
    }

    pub(crate) async fn seek_shared(&self, call: &Call, offset: i64, whence: Whence) -> Result<()> {
        self.mode.require_random_access()?;
        self.finish_accesses().await;
        require_same(
            call,
            "offset",
            format!("{offset} from {whence:?}").to_lowercase(),
        )
        .await?;
        let home = &self.local.home;
        from_first(call, async {
            home.replace_pointer(self.sought(home.advance(0), offset, whence).await?);
            Ok(())
        })
        .await
    }

    async fn sought(&self, current: u64, offset: i64, whence: Whence) -> Result<u64> {
        let view = self.view.borrow().clone();
        let base = match whence {
            Whence::Start => 0,
            Whence::Current => current,
            Whence::End => view.tiling.position_at(self.size().await?),
        };
        view.position(i128::from(view.offset(base)) + i128::from(offset))
    }

    pub(crate) async fn size(&self) -> Result<u64> {
        self.perform("measure", BRIEF, |file| file.size()).await
    }
}
