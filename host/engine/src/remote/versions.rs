//! Node 0 numbers the versions of published process sets for the whole job.

use wasmpi_marshal::{Buffer, Representation};

use super::frame::{Header, Kind};
use super::{FrameError, Remote};
use crate::collective::{Call, Stage};
use crate::error::{Result, error};
use crate::transport::{Packet, PacketType, Payload};

impl Call {
    /// The next version of the process set whose name hashes to `name`.
    pub(crate) async fn next_version(&self, name: u64) -> Result<u32> {
        let (node, rank) = (self.process().node, self.process().world_rank);
        if node.placement().here() == 0 {
            return Ok(node.versions.next(name));
        }
        let envelope = self.envelope(Stage::Reply, Representation::WASM32);
        node.remote().signal(
            0,
            Header {
                kind: Kind::AskVersion,
                rank,
                envelope,
                id: name,
                len: 0,
            },
        );
        let reply = self
            .receive_from(Stage::Reply, self.communicator.me)
            .await?
            .contents
            .source()
            .to_vec();
        reply
            .try_into()
            .map(u32::from_le_bytes)
            .map_err(|_| error!(INTERN, "node 0 sent a malformed version"))
    }
}

impl Remote {
    pub(super) fn assign_version(
        &self,
        from: u32,
        question: Header,
    ) -> std::result::Result<(), FrameError> {
        self.check_rank(from, question.rank)?;
        self.signal(
            from,
            Header {
                kind: Kind::Version,
                id: self.node.versions.next(question.id).into(),
                ..question
            },
        );
        Ok(())
    }

    pub(super) fn accept_version(
        &self,
        from: u32,
        answer: &Header,
    ) -> std::result::Result<(), FrameError> {
        let Header {
            rank, envelope, id, ..
        } = *answer;
        if from != 0 || envelope.sender != rank || envelope.kind.0 < PacketType::COLLECTIVE.0 {
            return Err("a version that it was not asked for".into());
        }
        let version = Buffer::from_vec((id as u32).to_le_bytes().into());
        let attachment = Some(Payload::wrap(version, None, None));
        self.endpoint(rank)?.mailbox.push(Packet {
            envelope,
            attachment,
        });
        Ok(())
    }
}
