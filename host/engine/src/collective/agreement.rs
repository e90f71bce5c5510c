//! Small values that the members of a communicator tell each other, and what follows from them.

use std::any::Any;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use wasmpi_marshal::{Buffer, Representation};

use super::call::{Call, Outgoing, Stage};
use super::exchange::{Exchange, Pattern};
use super::received::{Block, Received};
use crate::error::{Result, error, require};

impl Call {
    /// Gives `conclude` the value of every member, in order. It runs once on a node, whose members
    /// share the result, so it must not depend on which of them calls.
    pub(crate) async fn agree<T, R>(
        &self,
        value: &T,
        conclude: impl FnOnce(Vec<T>) -> Result<R>,
    ) -> Result<Arc<R>>
    where
        T: Serialize + DeserializeOwned,
        R: Send + Sync + 'static,
    {
        let mut exchange = Exchange::among_all(self);
        exchange.share(self.encode(value))?;
        let received = exchange.finish().await?;
        received.digest(|| {
            let (blocks, members) = (received.blocks(), self.communicator.members() as usize);
            require!(
                blocks.len() == members,
                INTERN,
                "some members did not answer"
            );
            conclude(blocks.map(|block| block.decode()).collect::<Result<_>>()?)
        })
    }

    /// As [`Self::agree`], for a value that only `root` has, on an intracommunicator.
    pub(crate) async fn announce<T, R>(
        &self,
        root: u32,
        value: Option<T>,
        conclude: impl FnOnce(T) -> Result<R>,
    ) -> Result<Arc<R>>
    where
        T: Serialize + DeserializeOwned,
        R: Send + Sync + 'static,
    {
        let mut exchange = Exchange::new(self, Pattern::Broadcast(root));
        if let Some(value) = &value {
            exchange.share(self.encode(value))?;
        }
        let received = exchange.finish().await?;
        received.digest(|| conclude(value.map_or_else(|| received.only()?.decode(), Ok)?))
    }

    /// The next version of the process set whose name hashes to `name`. Node 0 counts them.
    pub(crate) async fn agree_on_version(&self, name: u64) -> Result<u32> {
        let (node, mut version) = (self.process().node, None);
        if self.communicator.me == 0 && node.placement().here() == 0 {
            version = Some(node.versions.next(name));
        } else if self.communicator.me == 0 {
            let reply = self.envelope(Stage::Reply, Representation::WASM32);
            node.remote().ask_version(name, reply);
            let reply = self.receive_from(Stage::Reply, 0).await?;
            let bytes = reply.contents.source().to_vec().try_into();
            let bytes = bytes.map_err(|_| error!(INTERN, "node 0 sent a malformed version"))?;
            version = Some(u32::from_le_bytes(bytes));
        }
        Ok(*self.announce(0, version, Ok).await?)
    }

    pub(crate) fn encode(&self, value: &impl Serialize) -> Outgoing {
        self.raw(Buffer::from_vec(
            rmp_serde::to_vec(value).expect("plain data serialises"),
        ))
    }
}

impl Block<'_> {
    pub(crate) fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        rmp_serde::from_slice(&self.data.to_vec()).map_err(|cause| {
            error!(
                INTERN,
                "member {} sent a malformed value: {cause}", self.source
            )
        })
    }
}

impl Received<'_> {
    fn digest<R: Send + Sync + 'static>(
        &self,
        conclude: impl FnOnce() -> Result<R>,
    ) -> Result<Arc<R>> {
        let Some((bundle, _)) = self.bundle() else {
            return conclude().map(Arc::new);
        };
        let shared = bundle
            .digest
            .get_or_init(|| Ok(Arc::new(conclude()?) as Arc<dyn Any + Send + Sync>));
        shared
            .clone()?
            .downcast()
            .map_err(|_| error!(NOT_SAME, "the ranks are in different collectives"))
    }
}
