//! Pairs each receive with its send, within a node, and compares the two.

use wasmpi_engine::events::{Call, Message, Selection, Sent, SiteId};
use wasmpi_engine::{Completion, Mode, Rank};
use wasmpi_marshal::{Mismatch, PeerBuffer};

use super::Rule;
use super::inbox::{Channel, Letter};
use super::log::{Part, items};
use super::observer::RankChecker;
use super::pending::{Owner, Use};
use super::races::Request;
use super::stalls::Held;
use crate::Kind;

pub(super) const TYPE_MISMATCH: Rule = Rule(
    Kind::TypeMismatch,
    "a receive must name the same basic datatypes as its send, in the same order",
);
const TRUNCATION: Rule = Rule(
    Kind::Truncation,
    "receive with a larger count, or ask for the size first with MPI_Probe and MPI_Get_count",
);
const EARLY_READY_SEND: Rule = Rule(
    Kind::InvalidArgument,
    "make sure that the receive is posted first, or use a standard send",
);
pub(super) const UNTYPED_BYTES: Rule = Rule(
    Kind::UntypedBytes,
    "MPI_BYTE is never converted; describe numbers and structs with their own datatypes",
);

/// Where the message of an unfinished send is.
#[derive(Clone, Copy)]
pub(super) struct Outbound {
    receiver: u32,
    channel: Channel,
    serial: u64,
}

/// A receive that has no message yet.
pub(super) struct Receive {
    data: PeerBuffer,
    request: Request,
}

impl RankChecker {
    pub(super) fn sent(&mut self, mpi: &mut Rank, sent: &Sent<'_>) {
        let (checker, message, data) = (self.checker, sent.message, sent.data);
        self.count_traffic();
        self.answer(message.peer);
        self.check_variable(mpi, data);
        if !matches!(self.call, Call::Replace) {
            self.begin_use(mpi, Owner::Request(sent.request), data, Use::Read);
        }
        self.touch_buffer(data, data.len(), false, self.site);
        if !data.is_empty()
            && sent.communicator.is_unlike(sent.destination)
            && data.datatype().signature().is_untyped()
        {
            let detail = format_args!("to {}, {}", sent.destination, items(data));
            self.note(
                UNTYPED_BYTES,
                "raw bytes go to a rank with another representation",
                detail,
            );
        }
        let (completion, room) = (sent.completion.get(), self.take_room(sent));
        let may_wait = matches!(completion, Completion::Standard | Completion::Ready);
        let channel = Channel {
            context: message.context,
            sender: self.rank,
            tag: message.tag,
        };
        let outbound = |serial| Outbound {
            receiver: message.peer,
            channel,
            serial,
        };
        let Some(receiver) = checker.shared(message.peer) else {
            checker.list_message(channel, message.peer, Some((data, self.site)));
            self.sends.insert(sent.request, outbound(0));
            if may_wait {
                sent.completion.set(Completion::Synchronous);
            }
            return;
        };
        let clock = self.shared.clock.lock().clone();
        let accesses = self.accessor.clock.clone();
        let clocks = clock.footprint() + accesses.footprint();
        let bytes = 3 * size_of::<Letter>() + clocks + data.datatype().footprint();
        let Some(share) = checker.afford(bytes) else {
            return;
        };
        let communicator = self.name(sent.communicator);
        let is_blocking = mpi.mode_of(sent.request) == Some(Mode::Blocking);
        let may_wait = may_wait && checker.stalls.is_strict(self.site);
        let reply =
            (completion == Completion::Synchronous).then(|| self.expect_reply(sent.request));

        let serial = receiver.inbox.lock().push(|inbox, serial| {
            let hold = (may_wait && !inbox.is_closed).then(|| mpi.hold(sent.request));
            Letter {
                channel,
                site: self.site,
                clock,
                accesses,
                reply,
                serial,
                destination: sent.destination,
                communicator,
                data: data.clone(),
                completion,
                posted_before: inbox.posted,
                held: Held::new(hold.flatten(), is_blocking),
                _room: room,
                _share: share,
            }
        });
        self.sends.insert(sent.request, outbound(serial));
    }

    /// Even if its message cannot be taken back, a cancelled send waits for nobody.
    pub(super) fn cancel_send(&mut self, request: u32, is_undone: bool) {
        let Some(Outbound {
            receiver,
            channel,
            serial,
        }) = self.sends.remove(&request)
        else {
            return;
        };
        let Some(receiver) = self.checker.shared(receiver) else {
            // Whether it can be taken back is not known yet.
            self.checker.unlist_message(channel, receiver);
            return;
        };
        let mut inbox = receiver.inbox.lock();
        if is_undone {
            inbox.take(channel, serial);
        } else if let Some(letter) = inbox.find(channel, serial) {
            letter.held.let_go();
        }
    }

    pub(super) fn posted(
        &mut self,
        mpi: &Rank,
        handle: u32,
        data: &PeerBuffer,
        selection: Selection<'_>,
    ) {
        self.check_variable(mpi, data);
        self.begin_use(mpi, Owner::Request(handle), data, Use::Receive);
        let (data, request) = (data.clone(), self.request(selection));
        self.wildcards.count(&request);
        self.receives.insert(handle, Receive { data, request });
    }

    /// For a receive that is over, and so was cancelled if it is still here.
    pub(super) fn forget_receive(&mut self, handle: u32) {
        if let Some(receive) = self.receives.remove(&handle) {
            self.end_request(&receive.request);
        }
    }

    pub(super) fn probing(&mut self, selection: Selection<'_>) {
        if let Some(fruitless) = self.wildcards.probe.take() {
            self.end_request(&fruitless);
        }
        self.wildcards.probe = Some(self.request(selection));
    }

    /// For a probe that found a message.
    pub(super) fn probed(&mut self, mpi: &Rank, communicator: u32, takes: bool) {
        let Some((request, communicator)) = self.wildcards.probe.take().zip(mpi.view(communicator))
        else {
            return;
        };
        self.end_request(&request);
        self.wildcards.count(&request);
        let status = mpi.last_status();
        let Some(sender) = communicator.world_rank(status.source) else {
            return;
        };
        let channel = Channel {
            context: communicator.context(),
            sender,
            tag: status.tag,
        };
        if takes && self.checker.shared(sender).is_none() {
            self.checker.list_message(channel, self.rank, None);
        }
        let mut inbox = self.shared.inbox.lock();
        let Some(letter) = inbox.oldest(channel) else {
            return;
        };
        let (clock, site) = (letter.clock.clone(), letter.site);
        self.accessor.clock.join(&letter.accesses);
        let letter = takes.then(|| inbox.take(channel, 0)).flatten();
        drop(inbox);
        letter
            .iter()
            .for_each(|letter| self.look_for_races(letter, &request));
        self.hear(&clock, &request, channel, site);
        if let Some(mut letter) = letter {
            letter.held.let_go();
            self.wildcards.taken.insert(status.value, letter);
        }
    }

    pub(super) fn matched(&mut self, mpi: &Rank, handle: u32, message: Message) {
        self.shared.activity.count_traffic();
        self.begin_filling(mpi, Owner::Request(handle));
        let Some(Receive { data, request }) = self.receives.remove(&handle) else {
            if let Call::ReceiveTaken(region, taken) = self.call
                && let (Some(data), Some(letter)) =
                    (mpi.resolve(region), self.wildcards.taken.remove(&taken))
            {
                self.compare(&letter, &data, self.site);
                self.use_in_windows(handle, &data, message.bytes, Use::Receive, self.site);
            }
            return;
        };
        self.end_request(&request);
        let channel = Channel {
            context: message.context,
            sender: message.peer,
            tag: message.tag,
        };
        if self.checker.shared(message.peer).is_none() {
            return (self.checker).list_message(channel, self.rank, Some((&data, request.site)));
        }
        let Some(letter) = self.shared.inbox.lock().take(channel, 0) else {
            return;
        };
        if self.checker.budget.is_spent() {
            return;
        }
        self.compare(&letter, &data, request.site);
        (letter.reply.iter()).for_each(|reply| reply.release(&self.accessor.clock));
        self.hear_sender(mpi, handle, &letter.accesses);
        self.use_in_windows(handle, &data, message.bytes, Use::Receive, request.site);
        self.look_for_races(&letter, &request);
        self.hear(&letter.clock, &request, channel, letter.site);
        match (letter.completion, self.checker.shared(message.peer)) {
            (Completion::Synchronous, Some(sender)) => {
                let clock = self.shared.clock.lock().clone();
                sender.clock.lock().join(&clock);
            }
            (Completion::Ready, _) if request.serial > letter.posted_before => {
                self.checker.log.note(
                    EARLY_READY_SEND,
                    "a ready send starts before its receive is posted",
                    [letter.part(), Part::new(self.rank, request.site, "")],
                )
            }
            _ => {}
        }
    }

    fn compare(&self, letter: &Letter, into: &PeerBuffer, site: SiteId) {
        let data = &letter.data;
        let (sent, received) = (data.datatype().signature(), into.datatype().signature());
        let elements = (
            sent.elements() * data.count(),
            received.elements() * into.count(),
        );
        let is_packed = data.datatype().is_packed() || into.datatype().is_packed();
        let (rule, message) = match sent.mismatch(data.count(), &received, into.count()) {
            Some(mismatch) => (TYPE_MISMATCH, describe_mismatch(mismatch)),
            None if is_packed || elements.0 <= elements.1 => return,
            None => (
                TRUNCATION,
                format!(
                    "a message of {} elements is longer than its receive, which takes {}",
                    elements.0, elements.1
                ),
            ),
        };
        let receive = Part::new(self.rank, site, items(into));
        self.checker
            .log
            .note(rule, message, [letter.part(), receive]);
    }
}

pub(super) fn describe_mismatch(
    Mismatch {
        element,
        sent,
        received,
    }: Mismatch,
) -> String {
    match element {
        0 => format!("{sent} is sent, but {received} is received"),
        _ => format!("element {element} is sent as {sent}, but received as {received}"),
    }
}
