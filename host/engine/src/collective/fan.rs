//! Fan-in and fan-out among the members on one node, through their communicator's tree. Every one
//! of them takes part, and none does more than a few transfers for each level.

use std::sync::Arc;

use smallvec::SmallVec;
use wasmpi_marshal::{Buffer, Datatype, Reduction, Representation, Source};

use super::call::{Call, Outgoing, Stage};
use crate::account::Charge;
use crate::error::{Error, Result, error};
use crate::transport::tree::{Pieces, Tree, Visit, Visitor};
use crate::transport::{Arrival, Attachment, Contents, MESSAGE_OVERHEAD, Piece, SHORT_BYTES};

/// How to combine short operands on their way up.
#[derive(Clone, Copy)]
pub(super) struct Fold<'a> {
    pub(super) reduction: &'a Reduction,
    pub(super) count: u64,
    pub(super) datatype: &'a Datatype,
}

impl Fold<'_> {
    /// Operands of the wrong length stay as they are, for whoever takes them to report.
    fn apply(self, call: &Call, pieces: &mut Pieces) {
        let len = (self.count * self.datatype.size()) as usize;
        if pieces.iter().any(|piece| piece.immediate.len() != len) {
            return;
        }
        let result = Buffer::scratch(self.count, self.datatype);
        let operands = pieces
            .iter()
            .map(|piece| Source::from(&piece.immediate[..]));
        (self.reduction).fold(&operands.collect::<SmallVec<[_; 4]>>(), &result);
        (call.communicator).count(pieces.len() - 1, (pieces.len() - 1) * len, 0);
        pieces.truncate(1);
        result.source().read(&mut pieces[0].immediate);
    }
}

impl Call {
    #[inline(always)]
    fn visit(&self, folds: bool) -> (&Tree, Visit) {
        let ((tree, position), (context, number)) = (self.communicator.tree(), self.key());
        let visit = Visit {
            key: (context, number, self.kind(Stage::Up).0),
            position,
            visitor: Visitor {
                world_rank: self.process().world_rank,
                signature: self.signature,
                folds,
            },
        };
        (tree, visit)
    }

    #[cold]
    fn disagreement(&self, other: Visitor) -> Error {
        if other.signature != self.signature {
            return self.mismatch(other.signature, other.world_rank);
        }
        let rank = other.world_rank;
        error!(
            COUNT,
            "world rank {rank} gave another count to this reduction"
        )
    }

    /// The caller's block, for [`Self::fan_in`] or [`Self::deal`].
    pub(super) fn piece(&self, block: &Outgoing) -> Result<Piece> {
        let envelope = self.envelope(Stage::Up, block.representation);
        Ok(match block.data.len() <= SHORT_BYTES {
            true => Piece::copied(envelope, block.data.source()),
            false => Piece::attached(envelope, self.rendezvous(block)?),
        })
    }

    /// Brings the members' pieces together, in order, at member `to`, or else at the last to come.
    /// The others get none, and do not wait unless they are far ahead.
    pub(super) async fn fan_in(
        &self,
        piece: Option<Piece>,
        to: Option<u32>,
        fold: Option<Fold<'_>>,
    ) -> Result<Option<Vec<Arrival>>> {
        let is_taker = to == Some(self.communicator.me);
        let pieces = match (self.climb(piece, fold)?, to) {
            (Some(pieces), Some(to)) if !is_taker => {
                self.hand_over(pieces, to);
                return Ok(None);
            }
            (Some(pieces), _) => pieces,
            (None, _) if !is_taker => return Ok(None),
            (None, _) => {
                let mut handed = self.collect(Stage::Up, 1).await?;
                let Contents::Attached(attachment) = &mut handed[0].contents else {
                    return Ok(Some(handed));
                };
                let Some(Attachment::Pieces(pieces, _)) = Arc::get_mut(attachment) else {
                    return Ok(Some(handed));
                };
                std::mem::take(pieces).into()
            }
        };
        Ok(Some(pieces.into_iter().map(Arrival::from).collect()))
    }

    pub(super) fn climb(
        &self,
        piece: Option<Piece>,
        fold: Option<Fold<'_>>,
    ) -> Result<Option<Pieces>> {
        let (tree, visit) = self.visit(fold.is_some());
        let mut deferred = self.defer_if_ahead()?;
        let deposit = |pieces: &Pieces, must_pay: bool| {
            let charge = must_pay.then(|| self.charge_for(pieces));
            (must_pay || deferred.is_some()).then(|| Box::new((charge, deferred.take())))
        };
        let fold = |pieces: &mut Pieces| fold.iter().for_each(|fold| fold.apply(self, pieces));
        let pieces = piece.map_or_else(Pieces::new, |piece| [piece].into());
        (tree.climb(&visit, pieces, fold, deposit)).map_err(|other| self.disagreement(other))
    }

    fn charge_for(&self, pieces: &[Piece]) -> Charge {
        let immediate: usize = pieces.iter().map(|piece| piece.immediate.len()).sum();
        (self.process().account).record(MESSAGE_OVERHEAD + size_of_val(pieces) + immediate)
    }

    pub(super) fn hand_over(&self, pieces: Pieces, member: u32) {
        let (process, to) = (self.process(), self.communicator.world_rank(member));
        if let [only] = &pieces[..] {
            return process.port.forward(to, only);
        }
        let pieces = Arc::new(Attachment::Pieces(pieces.into_vec(), None));
        process
            .port
            .send_attached(to, self.envelope(Stage::Up, Representation::WASM32), pieces);
    }

    /// Gives `data` to the other members, which all [`Self::subscribe`].
    pub(super) fn publish(&self, data: &Outgoing) -> Result<()> {
        if self.communicator.node_map.local.len() == 1 {
            return Ok(());
        }
        self.publish_piece(&self.piece_for_many(Stage::Down, data)?)
    }

    /// The same for a piece that has come up the tree.
    pub(super) fn publish_result(&self, mut piece: Piece) -> Result<()> {
        if !self.is_copied_to_many(piece.immediate.len()) {
            // What stays for late members is then a copy that is charged.
            return self.publish(&Outgoing {
                volatile: true,
                ..self.raw(Buffer::from_vec(piece.immediate.into_vec()))
            });
        }
        piece.packet.envelope = self.envelope(Stage::Down, piece.packet.envelope.representation);
        self.publish_piece(&piece)
    }

    /// Publishes a piece for each member, which then gets its own from [`Self::dealt`].
    pub(super) fn deal(&self, pieces: Vec<Piece>) -> Result<()> {
        let deferred = self.defer_if_ahead()?;
        let deposit = Box::new((Some(self.charge_for(&pieces)), deferred));
        let envelope = self.envelope(Stage::Down, Representation::WASM32);
        self.publish_piece(&Piece::attached(
            envelope,
            Arc::new(Attachment::Pieces(pieces, Some(deposit))),
        ))
    }

    pub(super) async fn dealt(&self) -> Result<Option<Arrival>> {
        let all = self.subscribe().await?;
        let Some(Attachment::Pieces(pieces, _)) = all.contents.attachment() else {
            return Ok(None);
        };
        Ok(pieces
            .get(self.communicator.me as usize)
            .cloned()
            .map(Arrival::from))
    }

    pub(super) fn publish_piece(&self, piece: &Piece) -> Result<()> {
        let (tree, visit) = self.visit(false);
        let send = |to| self.process().port.forward(to, piece);
        (tree.publish(&visit, piece, || self.charge_publisher(piece), send))
            .map_err(|other| self.disagreement(other))
    }

    /// Waits for what one member publishes.
    pub(super) async fn subscribe(&self) -> Result<Arrival> {
        let (found, served) = self.look_in_tree()?;
        let arrival = match found {
            Some(piece) => piece.into(),
            None => self.only(self.collect(Stage::Down, 1).await?),
        };
        if served > 0 {
            self.pass_on(served, &Piece::from(&arrival));
        }
        Ok(arrival)
    }

    /// As [`Tree::subscribe`].
    #[inline(always)]
    pub(super) fn look_in_tree(&self) -> Result<(Option<Piece>, usize)> {
        let (tree, visit) = self.visit(false);
        (tree.subscribe(&visit)).map_err(|other| self.disagreement(other))
    }

    /// As [`Tree::pass_on`].
    pub(super) fn pass_on(&self, served: usize, piece: &Piece) {
        let (tree, visit) = self.visit(false);
        let send = |to| self.process().port.forward(to, piece);
        tree.pass_on(&visit, served, piece, || self.charge_publisher(piece), send);
    }

    /// For a copy that waits for a late member. An attachment is paid for already.
    fn charge_publisher(&self, Piece { packet, immediate }: &Piece) -> Option<Charge> {
        let publisher = self.process().node.endpoint(packet.envelope.sender)?;
        let record = || publisher.account.record(immediate.len() + MESSAGE_OVERHEAD);
        packet.attachment.is_none().then(record)
    }
}
