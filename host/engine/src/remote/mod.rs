//! Packets for ranks on other nodes. Short data goes at once; long data is offered, and its node
//! sends it when the receiver asks.

mod frame;

use std::sync::Arc;

pub use frame::FrameError;
use frame::{Header, Kind};
use parking_lot::Mutex;
use slab::Slab;
use wasmpi_marshal::{Buffer, Representation, Source};

use crate::collective::{Call, Stage};
use crate::error::{Result, error};
use crate::node::Node;
use crate::transport::{Attachment, Envelope, Lane, Packet, Parcel};

/// The longest data that is sent before its receiver asks.
const EAGER_BYTES: usize = 64 << 10;

/// The way to the other nodes.
pub trait Links: Send + Sync {
    /// Sends one frame, `header` and then `payload`, to be given whole to [`Node::receive`]. It
    /// never blocks, and frames to one node arrive in order.
    fn send(&self, node: u32, header: &[u8], payload: Source<'_>);
}

pub(crate) struct Remote {
    links: Box<dyn Links>,
    offered: Mutex<Slab<Arc<Attachment>>>,
}

/// Data that waits on another node.
pub(crate) struct Offer {
    node: u32,
    id: u64,
    pub(crate) len: usize,
}

impl Node {
    /// Joins this node to the others, before any rank runs.
    pub fn connect(&self, links: Box<dyn Links>) {
        self.remote.get_or_init(|| Remote {
            links,
            offered: Mutex::default(),
        });
    }

    fn remote(&self) -> &Remote {
        self.remote
            .get()
            .expect("a node of several is connected before its ranks run")
    }

    fn send_data(&self, rank: u32, envelope: Envelope, data: Source<'_>) {
        let header = Header {
            kind: Kind::Data,
            rank,
            envelope,
            id: 0,
            len: 0,
        };
        self.remote()
            .links
            .send(self.placement().node_of(rank), &header.encode(), data);
    }

    fn send_control(&self, node: u32, header: &Header) {
        self.remote()
            .links
            .send(node, &header.encode(), [].as_slice().into());
    }

    pub(crate) fn try_send_remote(&self, rank: u32, envelope: Envelope, data: Source<'_>) -> bool {
        let short = data.len() <= EAGER_BYTES;
        if short {
            self.send_data(rank, envelope, data);
        }
        short
    }

    pub(crate) fn offer_remote(&self, rank: u32, envelope: Envelope, attachment: Arc<Attachment>) {
        let Attachment::Parcel(parcel) = &*attachment else {
            unreachable!("only parcels leave a node")
        };
        // The other node matches it by itself, so it can no longer be cancelled.
        parcel.claim();
        let len = parcel.data.len() as u64;
        let id = self.remote().offered.lock().insert(attachment) as u64;
        self.send_control(
            self.placement().node_of(rank),
            &Header {
                kind: Kind::Offer,
                rank,
                envelope,
                id,
                len,
            },
        );
    }

    /// Has an offer's data sent to `rank`, in the envelope `reply`.
    pub(crate) fn fetch(&self, offer: &Offer, rank: u32, reply: Envelope) {
        self.send_control(
            offer.node,
            &Header {
                kind: Kind::Fetch,
                rank,
                envelope: reply,
                id: offer.id,
                len: 0,
            },
        );
    }

    /// Acts on a frame from another node. Any thread may call it, one at a time for each `from`.
    pub fn receive(&self, from: u32, frame: &[u8]) -> Result<(), FrameError> {
        let (
            Header {
                kind,
                rank,
                envelope,
                id,
                len,
            },
            payload,
        ) = Header::decode(frame).ok_or(FrameError("bad header"))?;
        if !(matches!(envelope.lane, Lane::MESSAGE | Lane::FETCHED)
            || envelope.lane.0 >= Lane::COLLECTIVE.0)
        {
            return Err(FrameError("a lane that no other node uses"));
        }
        let mailbox = || {
            self.endpoint(rank)
                .map(|endpoint| &endpoint.mailbox)
                .ok_or(FrameError("a rank that is not on this node"))
        };
        let asker = || {
            Some(rank)
                .filter(|rank| self.placement().ranks_of(from).contains(rank))
                .ok_or(FrameError("a rank that is not on that node"))
        };
        match kind {
            Kind::Data => {
                let packet = Packet {
                    envelope,
                    attachment: None,
                };
                if !mailbox()?.try_push(packet, payload.len(), |place| {
                    place.copy_from_slice(payload)
                }) {
                    mailbox()?.push(Packet {
                        envelope,
                        attachment: Some(Parcel::wrap(
                            Buffer::from_vec(payload.to_vec()),
                            None,
                            None,
                        )),
                    });
                }
            }
            Kind::Offer => {
                let offer = Offer {
                    node: from,
                    id,
                    len: usize::try_from(len)
                        .map_err(|_| FrameError("an offer that is too long"))?,
                };
                mailbox()?.push(Packet {
                    envelope,
                    attachment: Some(Arc::new(Attachment::Offer(offer))),
                });
            }
            Kind::Fetch => {
                let offered = self.remote().offered.lock().try_remove(id as usize);
                let Some(Attachment::Parcel(parcel)) = offered.as_deref() else {
                    return Err(FrameError("a fetch of nothing"));
                };
                self.send_data(asker()?, envelope, parcel.data.source());
            }
            Kind::Version => self.send_data(
                asker()?,
                envelope,
                self.versions.next(id).to_le_bytes().as_slice().into(),
            ),
        }
        Ok(())
    }
}

impl Call {
    /// The next version of a process set's name, from the node that counts them.
    pub(crate) async fn next_version(&self, name: u64) -> Result<u32> {
        let (node, rank) = (self.process().node, self.process().world_rank);
        if node.placement().here() == 0 {
            return Ok(node.versions.next(name));
        }
        let envelope = self.envelope(Stage::Reply, Representation::WASM32);
        node.send_control(
            0,
            &Header {
                kind: Kind::Version,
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
