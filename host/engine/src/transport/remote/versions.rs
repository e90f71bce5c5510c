//! Node 0 numbers the versions of published process sets for the whole job.

use wasmpi_marshal::Buffer;

use super::frame::{Header, Kind};
use super::{FrameError, Remote};
use crate::transport::{Envelope, PacketType, Payload};

impl Remote {
    /// Asks for the next version of the name with this hash. Its sender gets `reply`, with the
    /// number in four bytes.
    pub(crate) fn ask_version(&self, name: u64, reply: Envelope) {
        let header = Header::new(Kind::AskVersion, name, 0);
        self.signal(0, header.to(reply.sender, reply));
    }

    pub(super) fn assign_version(&self, from: u32, question: Header) -> Result<(), FrameError> {
        self.check_rank(from, question.rank)?;
        let answer = Header::new(
            Kind::Version,
            self.node.versions.next(question.id).into(),
            0,
        );
        self.signal(from, answer.to(question.rank, question.envelope));
        Ok(())
    }

    pub(super) fn accept_version(&self, from: u32, answer: &Header) -> Result<(), FrameError> {
        let Header { rank, envelope, .. } = *answer;
        if from != 0 || envelope.sender != rank || envelope.kind.0 < PacketType::COLLECTIVE.0 {
            return Err("a version that it was not asked for".into());
        }
        let version = Buffer::from_vec((answer.id as u32).to_le_bytes().into());
        let payload = Payload::wrap(version, None, None);
        self.endpoint(rank)?.post(envelope, Some(payload));
        Ok(())
    }
}
