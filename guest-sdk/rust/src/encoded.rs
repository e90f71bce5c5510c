//! A data representation of the program's own, as `MPI_Register_datarep` gives C.

use std::fmt;

use crate::{At, Data, Error, ErrorKind, File, Result};

/// A file whose items of type `T` are stored as `S`. Its view and offsets are in terms of `S`.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// let file = world.open_file("encoded.bin", Open::SCRATCH)?;
/// let flags = file.encoded(|&flag: &bool| Some(u8::from(flag)), |byte| (byte < 2).then_some(byte == 1));
/// flags.write_all(&[world.rank() == 1], At::Shared)?;
/// file.sync()?;
/// assert_eq!(flags.read(9, At::Offset(0))?, [false, true, false, false]);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
pub struct Encoded<'a, T, S> {
    file: &'a File,
    encode: Encode<'a, T, S>,
    decode: Box<dyn Fn(S) -> Option<T> + 'a>,
}

type Encode<'a, T, S> = Box<dyn Fn(&T) -> Option<S> + 'a>;

impl File {
    /// This file, with reads and writes that convert each item. A function gives `None` for an item
    /// that it cannot convert, and the call then fails with [`ErrorKind::Conversion`].
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let file = world.open_file("encoding.bin", Open::SCRATCH)?;
    /// let flags = file.encoded(|&flag: &bool| Some(u8::from(flag)), |byte| (byte < 2).then_some(byte == 1));
    /// file.write_all(&7_u8, At::Shared)?;
    /// file.sync()?;
    /// assert_eq!(flags.read(1, At::Own).unwrap_err().kind(), ErrorKind::Conversion);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    pub fn encoded<'a, T, S: Data + Default>(
        &'a self,
        encode: impl Fn(&T) -> Option<S> + 'a,
        decode: impl Fn(S) -> Option<T> + 'a,
    ) -> Encoded<'a, T, S> {
        Encoded {
            file: self,
            encode: Box::new(encode),
            decode: Box::new(decode),
        }
    }
}

impl<T, S: Data + Default> Encoded<'_, T, S> {
    /// The next `count` items, or fewer at the end of the file.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let file = world.open_file("encoded_read.bin", Open::SCRATCH)?;
    /// # let flags = file.encoded(|&flag: &bool| Some(u8::from(flag)), |byte| (byte < 2).then_some(byte == 1));
    /// file.set_size(2)?;
    /// assert_eq!(flags.read(3, At::Own)?, [false; 2]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn read(&self, count: usize, at: At) -> Result<Vec<T>> {
        let mut stored = vec![S::default(); count];
        let found = self.file.read(&mut stored, at)?;
        convert(stored.into_iter().take(found), &self.decode)
    }

    /// As [`read`](Self::read), merged with the other ranks' reads. Every rank calls it.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let file = world.open_file("encoded_read_all.bin", Open::SCRATCH)?;
    /// # let flags = file.encoded(|&flag: &bool| Some(u8::from(flag)), |byte| (byte < 2).then_some(byte == 1));
    /// file.set_size(5)?;
    /// assert_eq!(flags.read_all(2, At::Shared)?.len(), [2, 2, 1, 0][world.rank()]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn read_all(&self, count: usize, at: At) -> Result<Vec<T>> {
        let mut stored = vec![S::default(); count];
        let found = self.file.read_all(&mut stored, at)?;
        convert(stored.into_iter().take(found), &self.decode)
    }

    /// Writes all of `items`, or none if one cannot be converted.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let file = world.open_file("encoded_write.bin", Open::SCRATCH)?;
    /// # let flags = file.encoded(|&flag: &bool| Some(u8::from(flag)), |byte| (byte < 2).then_some(byte == 1));
    /// flags.write(&[true], At::Shared)?;
    /// file.sync()?;
    /// assert_eq!(std::fs::read("encoded_write.bin").unwrap(), [1; 4]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn write(&self, items: &[T], at: At) -> Result<()> {
        self.file.write(&convert(items, &self.encode)?, at)
    }

    /// As [`write`](Self::write), merged with the other ranks' writes. Every rank calls it, and the
    /// others finish if one cannot convert its items.
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// let file = world.open_file("encoded_write_all.bin", Open::SCRATCH)?;
    /// let small = file.encoded(|&number: &usize| u8::try_from(number).ok(), |byte| Some(byte.into()));
    /// let outcome = small.write_all(&[100 * world.rank()], At::Shared);
    /// assert_eq!(outcome.is_err(), world.rank() == 3);
    /// file.sync()?;
    /// assert_eq!(small.read(4, At::Offset(0))?, [0, 100, 200]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn write_all(&self, items: &[T], at: At) -> Result<()> {
        let stored = convert(items, &self.encode);
        self.file.write_all(stored.as_deref().unwrap_or(&[]), at)?;
        stored.map(drop)
    }
}

impl<T, S> fmt::Debug for Encoded<'_, T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Encoded").field(self.file).finish()
    }
}

#[track_caller]
fn convert<A, B>(
    items: impl IntoIterator<Item = A>,
    one: impl Fn(A) -> Option<B>,
) -> Result<Vec<B>> {
    let mut converted = Vec::new();
    for item in items {
        let Some(item) = one(item) else {
            let cause = format!("item {} cannot be converted", converted.len());
            return Err(Error::new(ErrorKind::Conversion, cause));
        };
        converted.push(item);
    }
    Ok(converted)
}
