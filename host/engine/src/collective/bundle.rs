//! Many blocks handled as one: what a rank hands to its node's leader, what leaders send each
//! other, and what a leader sets out for its ranks to read.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use wasmpi_marshal::{Buffer, PeerBuffer, Representation, Source};

use super::call::{Call, Outgoing};
use crate::account::Charge;
use crate::error::{Result, error};
use crate::transport::{Arrival, Attachment, Contents, Lease, may_be_converted};

/// The destination of a block that every member reads.
pub(super) const EVERYONE: u32 = u32::MAX;
/// Longer blocks are read where their sender has them.
const COPIED_BYTES: usize = 128;

/// The values of `Entry::chunk` that are not indexes.
const IN_BYTES: u32 = u32::MAX;
const SENT_DIRECTLY: u32 = u32::MAX - 1;

/// Source, destination, length, representation, and whether it was sent directly.
const WIRE_ENTRY_BYTES: usize = 4 + 4 + 8 + 1 + 1;
/// So much of a wire is read at a time, since a read costs more than parsing a short block.
const WINDOW_BYTES: usize = 1 << 10;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) source: u32,
    pub(super) destination: u32,
    pub(super) representation: Representation,
    chunk: u32,
    offset: usize,
    len: usize,
}

impl Entry {
    /// For a block of the caller's that has no place yet.
    #[inline]
    fn own(call: &Call, destination: u32, block: &Outgoing) -> Self {
        Self {
            source: call.communicator.me,
            destination,
            representation: block.representation,
            chunk: SENT_DIRECTLY,
            offset: 0,
            len: block.data.len(),
        }
    }

    pub(super) fn is_direct(&self) -> bool {
        self.chunk == SENT_DIRECTLY
    }
}

#[derive(Default)]
pub(crate) struct Bundle {
    pub(super) entries: Vec<Entry>,
    bytes: Vec<u8>,
    chunks: Vec<PeerBuffer>,
    /// What keeps the chunks readable.
    lease: Option<Lease>,
    kept: Vec<Arc<Attachment>>,
    /// Every member's bundle, in order, if it is a table and so has no blocks of its own.
    rows: Vec<Arc<Bundle>>,
    /// The length of every block, when all are alike and follow each other: in `bytes`, or in
    /// the one entry of a table's row.
    stride: Option<usize>,
    /// Whether any block was sent directly.
    pub(super) has_direct: bool,
    charge: Option<Charge>,
    /// What the first reader worked out from the blocks, for the others to share.
    pub(super) digest: OnceLock<Result<Arc<dyn Any + Send + Sync>>>,
}

impl Bundle {
    /// The bundle that a packet carries, if any.
    #[inline]
    pub(super) fn within(attachment: &Attachment) -> Option<&Self> {
        match attachment {
            Attachment::Opaque(opaque) => opaque.downcast_ref(),
            _ => None,
        }
    }

    /// For members that each have a block for every peer, so that a reader can find its own by
    /// place, and the leader does not have to sort them all.
    pub(super) fn table(rows: Vec<Arrival>) -> Self {
        let bundle = |row: Arrival| match row.contents.attachment()? {
            Attachment::Opaque(opaque) => opaque.clone().downcast().ok(),
            _ => None,
        };
        Self {
            rows: rows.into_iter().filter_map(bundle).collect(),
            ..Self::default()
        }
    }

    /// The caller's row of a table, when its blocks are `whole` cut into equal parts.
    pub(super) fn even_row(call: &Call, whole: Outgoing) -> Result<Self> {
        let stride = whole.data.len() / call.communicator.peers.len();
        let mut row = Self {
            stride: Some(stride),
            ..Self::default()
        };
        row.keep(call, EVERYONE, whole, stride <= COPIED_BYTES)?;
        Ok(row)
    }

    /// The indexes of the blocks that these members have for a destination.
    pub(super) fn blocks_for(&self, destination: u32, sources: &Range<u32>) -> Range<usize> {
        let before = |source: u32| {
            if !self.rows.is_empty() {
                return source as usize;
            }
            (self.entries)
                .partition_point(|entry| (entry.destination, entry.source) < (destination, source))
        };
        before(sources.start)..before(sources.end)
    }

    /// The block at one of those indexes, for the reader of this rank in its group.
    #[inline(always)]
    pub(super) fn block(&self, index: usize, reader: u32) -> (Entry, Source<'_>) {
        if self.rows.is_empty() {
            let entry = self.entries[index];
            return (entry, self.data(&entry));
        }
        let found = self.rows.get(index).and_then(|row| {
            let entry = match row.stride {
                Some(len) => Entry {
                    offset: reader as usize * len,
                    len,
                    ..row.entries[0]
                },
                None => *row.entries.get(reader as usize)?,
            };
            Some((entry.representation, row.data(&entry)))
        });
        let (representation, data) = found.unwrap_or((Representation::WASM32, [][..].into()));
        let entry = Entry {
            source: index as u32,
            destination: reader,
            representation,
            chunk: IN_BYTES,
            offset: 0,
            len: data.len(),
        };
        (entry, data)
    }

    #[inline]
    fn data(&self, entry: &Entry) -> Source<'_> {
        let chunk = self.chunks.get(entry.chunk as usize);
        let whole = chunk.map_or(self.bytes.as_slice().into(), PeerBuffer::source);
        whole.slice(entry.offset, entry.len)
    }

    /// A run of blocks as one piece of data, with the length of each, if they allow it.
    pub(super) fn run(&self, entries: &Range<usize>) -> Option<(Source<'_>, usize)> {
        let stride = self.stride?;
        let run = &self.bytes[entries.start * stride..entries.end * stride];
        Some((run.into(), stride))
    }

    #[inline]
    fn copy_in(&mut self, entry: Entry, data: Source<'_>) {
        self.entries.push(Entry {
            chunk: IN_BYTES,
            offset: self.bytes.len(),
            ..entry
        });
        data.append_to(&mut self.bytes);
    }

    fn add_chunk(&mut self, chunk: PeerBuffer) -> u32 {
        self.chunks.push(chunk);
        self.chunks.len() as u32 - 1
    }

    /// Adds one of the caller's own blocks. One for another node that is over `routed_bytes` is
    /// given back, to be sent straight to its destination, and only a notice is routed.
    #[inline]
    pub(super) fn add(
        &mut self,
        call: &Call,
        destination: u32,
        block: Outgoing,
        routed_bytes: usize,
    ) -> Result<Option<Outgoing>> {
        let (communicator, len) = (&call.communicator, block.data.len());
        if self.entries.is_empty() && len <= COPIED_BYTES {
            self.bytes.reserve(len * self.entries.capacity());
        }
        if len <= routed_bytes.max(COPIED_BYTES)
            || communicator.node_map.node_of(destination) == communicator.node_map.here
        {
            self.keep(call, destination, block, len <= COPIED_BYTES)?;
            return Ok(None);
        }
        self.entries.push(Entry {
            len: 0,
            ..Entry::own(call, destination, &block)
        });
        Ok(Some(block))
    }

    /// Holds a copy of one of the caller's blocks, or else a lease on it.
    #[inline]
    fn keep(&mut self, call: &Call, destination: u32, block: Outgoing, copies: bool) -> Result<()> {
        let entry = Entry::own(call, destination, &block);
        if copies {
            self.copy_in(entry, block.data.source());
            return Ok(());
        }
        let data = if block.volatile {
            call.copy(&block.data)?
        } else {
            if may_be_converted(&block.data, call.communicator.codec) {
                self.charge(call, entry.len)?;
            }
            block.data
        };
        self.lease.get_or_insert_with(|| call.process().lease());
        let chunk = self.add_chunk(data.into());
        self.entries.push(Entry { chunk, ..entry });
        Ok(())
    }

    /// Charges the caller while the bundle lasts.
    fn charge(&mut self, call: &Call, bytes: usize) -> Result<()> {
        let open = || call.process().account.open_message();
        self.charge.get_or_insert_with(open).grow(bytes)
    }

    /// Makes it ready to send. A rank that is far ahead waits until it has been read.
    pub(super) fn seal(mut self, call: &Call) -> Result<Arc<Attachment>> {
        let bytes = size_of::<Self>()
            + size_of_val(&self.entries[..])
            + self.bytes.len()
            + size_of_val(&self.chunks[..]);
        self.charge(call, bytes)?;
        self.kept.extend(call.defer_if_ahead()?);
        Ok(Arc::new(Attachment::Opaque(Arc::new(self))))
    }

    /// Adds what a member handed in: a bundle, or one block for everyone.
    pub(super) fn absorb(&mut self, arrival: Arrival) {
        let (envelope, contents) = (arrival.envelope, arrival.contents);
        let entry = Entry {
            source: envelope.source,
            destination: EVERYONE,
            representation: envelope.representation,
            chunk: 0,
            offset: 0,
            len: contents.len(),
        };
        match contents.attachment() {
            Some(attachment) if let Some(other) = Self::within(attachment) => {
                let (bytes, chunks) = (self.bytes.len(), self.chunks.len() as u32);
                self.entries.reserve(other.entries.len());
                for mut entry in other.entries.iter().copied() {
                    match entry.chunk {
                        IN_BYTES => entry.offset += bytes,
                        SENT_DIRECTLY => {}
                        _ => entry.chunk += chunks,
                    }
                    self.entries.push(entry);
                }
                self.bytes.extend_from_slice(&other.bytes);
                self.chunks.extend_from_slice(&other.chunks);
            }
            Some(Attachment::Payload(payload)) if entry.len > COPIED_BYTES => {
                let chunk = self.add_chunk(payload.data().clone());
                self.entries.push(Entry { chunk, ..entry });
            }
            _ => return self.copy_in(entry, contents.source()),
        }
        if let Contents::Attached(attachment) = contents {
            self.kept.push(attachment);
        }
    }

    /// Orders the blocks by destination and then source, so that each reader's are together.
    pub(super) fn arrange(&mut self, members: u32) {
        if !self.entries.is_sorted_by_key(|entry| entry.source) {
            self.entries.sort_by_key(|entry| entry.source);
        }
        if !self.entries.is_sorted_by_key(|entry| entry.destination) {
            let bucket = |entry: &Entry| entry.destination.min(members) as usize;
            let mut starts = vec![0; members as usize + 2];
            self.entries
                .iter()
                .for_each(|entry| starts[bucket(entry) + 1] += 1);
            (1..starts.len()).for_each(|bucket| starts[bucket] += starts[bucket - 1]);
            for entry in self.entries.clone() {
                self.entries[starts[bucket(&entry)]] = entry;
                starts[bucket(&entry)] += 1;
            }
        }
        self.has_direct = self.entries.iter().any(Entry::is_direct);
        let len = self.entries.first().map_or(0, |entry| entry.len);
        if (self.entries.iter()).all(|entry| entry.chunk == IN_BYTES && entry.len == len) {
            self.stride = Some(len);
            let mut ordered = Vec::with_capacity(self.entries.len() * len);
            for entry in &mut self.entries {
                let offset = std::mem::replace(&mut entry.offset, ordered.len());
                Source::from(&self.bytes[offset..offset + len]).append_to(&mut ordered);
            }
            self.bytes = ordered;
        }
    }

    /// The blocks that `travels` picks, for another node. Those for one member leave this bundle.
    pub(super) fn encode(
        &mut self,
        call: &Call,
        travels: impl Fn(&Entry) -> bool,
    ) -> Result<Vec<u8>> {
        let (mut leaving, mut staying) = (Vec::with_capacity(self.entries.len()), 0);
        for index in 0..self.entries.len() {
            let entry = self.entries[index];
            let leaves = travels(&entry);
            leaving.extend(leaves.then_some(entry));
            self.entries[staying] = entry;
            staying += usize::from(entry.destination == EVERYONE || !leaves);
        }
        self.entries.truncate(staying);
        let lengths = leaving.iter().map(|entry| WIRE_ENTRY_BYTES + entry.len);
        let len = lengths.sum();
        // Only a check: the copy is gone by the end of the call.
        call.process().account.charge(len)?;
        let mut wire = Vec::with_capacity(len);
        for entry in &leaving {
            wire.extend(entry.source.to_le_bytes());
            wire.extend(entry.destination.to_le_bytes());
            wire.extend((entry.len as u64).to_le_bytes());
            wire.extend([entry.representation.to_byte(), entry.is_direct().into()]);
            match entry.chunk {
                IN_BYTES => wire.extend_from_slice(&self.bytes[entry.offset..][..entry.len]),
                _ => self.data(entry).append_to(&mut wire),
            }
        }
        Ok(wire)
    }

    /// Adds the blocks that another node encoded.
    pub(super) fn decode(&mut self, call: &Call, arrival: Arrival) -> Result<()> {
        let (contents, members) = (&arrival.contents, call.communicator.members());
        let wire = contents.payload().map_or_else(
            || Buffer::from_vec(contents.source().to_vec()).into(),
            |payload| payload.data().clone(),
        );
        // The bundle takes over from whoever paid for them until now.
        drop(arrival);
        self.charge(call, wire.len())?;
        let (source, chunk) = (wire.source(), self.chunks.len() as u32);
        let (mut window, mut held, mut offset) = ([0; WINDOW_BYTES], 0..0, 0);
        let malformed = || error!(INTERN, "another node sent malformed blocks");
        while offset < source.len() {
            if held.end < source.len().min(offset + WIRE_ENTRY_BYTES + COPIED_BYTES) {
                held = offset..source.len().min(offset + WINDOW_BYTES);
                source.slice(offset, WINDOW_BYTES).read(&mut window);
            }
            let rest = &window[offset - held.start..held.len()];
            let (&header, data) = rest.split_first_chunk().ok_or_else(malformed)?;
            offset += WIRE_ENTRY_BYTES;
            let entry = Self::parse(header, chunk, offset).filter(|entry| {
                entry.source < members
                    && (entry.destination < members || entry.destination == EVERYONE)
                    && offset.saturating_add(entry.len) <= source.len()
            });
            let mut entry = entry.ok_or_else(malformed)?;
            if entry.len <= COPIED_BYTES && !entry.is_direct() {
                (entry.chunk, entry.offset) = (IN_BYTES, self.bytes.len());
                self.bytes.extend_from_slice(&data[..entry.len]);
            } else if entry.chunk == self.chunks.len() as u32 {
                // The wire is kept only if a block stays in it.
                self.add_chunk(wire.clone());
            }
            self.entries.push(entry);
            offset += entry.len;
        }
        Ok(())
    }

    fn parse(header: [u8; WIRE_ENTRY_BYTES], chunk: u32, offset: usize) -> Option<Entry> {
        let (source, rest) = header.split_first_chunk()?;
        let (destination, rest) = rest.split_first_chunk()?;
        let (len, rest) = rest.split_first_chunk()?;
        Some(Entry {
            source: u32::from_le_bytes(*source),
            destination: u32::from_le_bytes(*destination),
            len: u64::from_le_bytes(*len).try_into().ok()?,
            representation: Representation::from_byte(rest[0])?,
            chunk: if rest[1] == 0 { chunk } else { SENT_DIRECTLY },
            offset,
        })
    }
}
