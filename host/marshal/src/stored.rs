//! Typed data on its way to or from a file that has a representation of its own.

use crate::conversion::Conversion;
use crate::{Buffer, Datatype, Error, Representation, Source};

/// How items of one datatype are held in memory, and how they are stored.
#[derive(Clone, Copy)]
pub struct Transcoder<'a> {
    datatype: &'a Datatype,
    memory: Representation,
    stored: Representation,
}

impl<'a> Transcoder<'a> {
    /// For items of `datatype`.
    pub fn new(datatype: &'a Datatype, memory: Representation, stored: Representation) -> Self {
        Self {
            datatype,
            memory,
            stored,
        }
    }

    /// Whether the bytes are the same in both.
    pub fn is_copy(&self) -> bool {
        self.decoding().is_copy()
    }

    /// The stored bytes of the fewest elements after which the data can be cut, and never 0.
    pub fn period(&self) -> usize {
        match self.is_copy() {
            true => 1,
            false => self.datatype.signature().period().size(self.stored) as usize,
        }
    }

    /// What so many stored bytes take in memory.
    pub fn held_len(&self, stored: usize) -> usize {
        self.decoding().output_len(stored)
    }

    /// Fills `to` with the stored form of `data`, from `skip` stored bytes on: whole periods.
    pub fn encode(&self, data: &Buffer, skip: usize, to: &Buffer) -> Result<(), Error> {
        let from = (data.source()).slice(self.held_len(skip), self.held_len(to.len()));
        Conversion::new(self.datatype, self.memory, self.stored).run(from, to, 0)
    }

    /// The inverse of [`Self::encode`].
    pub fn decode(&self, from: Source<'_>, skip: usize, data: &Buffer) -> Result<(), Error> {
        self.decoding().run(from, data, self.held_len(skip))
    }

    fn decoding(&self) -> Conversion<'a> {
        Conversion::new(self.datatype, self.stored, self.memory)
    }
}
