//! Any serde value as a message, in MessagePack.

use std::any;

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Allocate, Communicator, Destination, Error, ErrorKind, Received, Result, Root, Source, Status,
    Tag, peer::each,
};

/// A value as bytes that any operation can send, and that read the same on every machine.
///
/// ```
/// # use wasmpi_sdk::*;
/// # let world = wasmpi_sdk::world()?.duplicate()?;
/// # let rank = world.rank();
/// world.nonblocking().send(serialize(&Some("text"))?, rank, 0)?.detach();
/// assert_eq!(world.receive_serialized::<Option<String>>(rank, 0)?.0.unwrap(), "text");
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[track_caller]
pub fn serialize<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>> {
    // Fields go by name, without which serde's attributes that skip them would shift the rest.
    match rmp_serde::to_vec_named(value) {
        Ok(bytes) => Ok(bytes),
        Err(cause) => Err(failure::<T>("serialize", cause)),
    }
}

/// The value that [`serialize`] turned into these bytes.
///
/// ```
/// # use wasmpi_sdk::*;
/// assert!(deserialize::<bool>(&serialize(&true)?)?);
/// assert_eq!(deserialize::<bool>(b"").unwrap_err().kind(), ErrorKind::Serialization);
/// # Ok::<(), wasmpi_sdk::Error>(())
/// ```
#[track_caller]
pub fn deserialize<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    match rmp_serde::from_slice(bytes) {
        Ok(value) => Ok(value),
        Err(cause) => Err(failure::<T>("deserialize", cause)),
    }
}

#[track_caller]
fn failure<T: ?Sized>(verb: &str, cause: impl std::error::Error) -> Error {
    let cause = format_args!("cannot {verb} `{}`: {cause}", any::type_name::<T>());
    Error::new(ErrorKind::Serialization, cause)
}

#[track_caller]
fn deserialize_blocks<T: DeserializeOwned>(received: &Received<u8>) -> Result<Vec<T>> {
    each(received.iter(), |(_, bytes)| deserialize(bytes))
}

impl Communicator {
    /// Sends any serde value.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// match rank {
    ///    0 => world.send_serialized(&["any", "value"], 1, 0)?,
    ///    1 => assert_eq!(world.receive_serialized::<Vec<String>>(0, 0)?.0, ["any", "value"]),
    ///    _ => (),
    /// }
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn send_serialized<T: Serialize + ?Sized>(
        &self,
        value: &T,
        destination: impl Destination,
        tag: u32,
    ) -> Result<()> {
        self.send(serialize(value)?, destination, tag)
    }

    /// Receives a value from [`send_serialized`](Self::send_serialized).
    ///
    /// ```
    /// # use wasmpi_sdk::*;
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// match rank {
    ///    0 => assert_eq!(world.receive_serialized::<(bool, char)>(Any, 0)?.0, (true, 'é')),
    ///    3 => world.send_serialized(&(true, 'é'), 0, 0)?,
    ///    _ => (),
    /// }
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn receive_serialized<T: DeserializeOwned>(
        &self,
        source: impl Source<Rank = usize>,
        tag: impl Tag,
    ) -> Result<(T, Status)> {
        let (bytes, status) = self.receive_vec(source, tag)?;
        Ok((deserialize(&bytes)?, status))
    }

    /// Replaces every rank's `value` with the root's.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let mut name = format!("rank {rank}");
    /// # let _ = rank;
    /// world.broadcast_serialized(&mut name, 1)?;
    /// assert_eq!(name, "rank 1");
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn broadcast_serialized<T>(&self, value: &mut T, root: impl Root) -> Result<()>
    where
        T: Serialize + DeserializeOwned,
    {
        let role = self.role(root)?;
        let mut bytes = Vec::new();
        if role.is_root {
            bytes = serialize(value)?;
        }
        self.broadcast_vec(&mut bytes, root)?;
        if role.is_peer && !role.is_root {
            *value = deserialize(&bytes)?;
        }
        Ok(())
    }

    /// Every rank's value, in order of rank, at the root. Elsewhere the result is empty.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// let odd = world.gather_serialized(&(rank % 2 == 1), 0)?;
    /// assert!(rank != 0 || odd == [false, true, false, true]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn gather_serialized<T>(&self, value: &T, root: impl Root) -> Result<Vec<T>>
    where
        T: Serialize + DeserializeOwned,
    {
        deserialize_blocks(&self.gather_dynamic(serialize(value)?, Allocate, root)?)
    }

    /// Every rank's value, in order of rank.
    ///
    /// ```
    /// # let world = wasmpi_sdk::world()?.duplicate()?;
    /// # let rank = world.rank();
    /// assert_eq!(world.all_gather_serialized(&"*".repeat(rank))?, ["", "*", "**", "***"]);
    /// # Ok::<(), wasmpi_sdk::Error>(())
    /// ```
    #[track_caller]
    pub fn all_gather_serialized<T>(&self, value: &T) -> Result<Vec<T>>
    where
        T: Serialize + DeserializeOwned,
    {
        deserialize_blocks(&self.all_gather_dynamic(serialize(value)?, Allocate)?)
    }
}
