//! Seeded fuzzing of the frame decoder, against the encoder and against noise.

use std::collections::VecDeque;

use fastrand::Rng;
use parking_lot::Mutex;
use wasmpi_engine::Bulk;
use wasmpi_marshal::Span;

use super::*;
use crate::outgoing::Outgoing;

/// A stream in memory that takes and gives a random number of bytes at a time.
struct Pipe(Mutex<(VecDeque<u8>, Rng)>);

/// Small far more often than large.
fn length(rng: &mut Rng, most: usize) -> usize {
    let bits = rng.u32(..=20);
    rng.usize(..=most.min(1 << bits))
}

fn bytes(rng: &mut Rng, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    rng.fill(&mut bytes);
    bytes
}

impl Wire for Pipe {
    fn write(&self, frames: &[u8], bulk: Span<'_>) -> io::Result<usize> {
        let (stream, rng) = &mut *self.0.lock();
        let taken = length(rng, usize::MAX).min(frames.len() + bulk.len());
        let mut piece = vec![0; taken.saturating_sub(frames.len())];
        bulk.copy_to(&mut piece);
        stream.extend(&frames[..taken - piece.len()]);
        stream.extend(&piece);
        Ok(taken)
    }

    fn read(&self, mut room: Room<'_>) -> io::Result<usize> {
        let (stream, rng) = &mut *self.0.lock();
        let front = stream.as_slices().0;
        let given = room.fill(&front[..length(rng, front.len())]);
        stream.drain(..given);
        Ok(given)
    }
}

#[derive(Debug, Default, PartialEq)]
struct Received {
    frames: Vec<Vec<u8>>,
    bulk: Vec<u8>,
}

#[derive(Default)]
struct Recorder(Mutex<Received>);

impl Inbox for Recorder {
    fn receive(&self, _: u32, frame: &[u8]) -> Result<(), FrameError> {
        self.0.lock().frames.push(frame.to_vec());
        Ok(())
    }

    fn receive_piece(&self, _: u32, piece: &mut dyn Arriving) -> Result<(), FrameError> {
        let mut room = [0; 5000];
        let got = piece.read(room.as_mut_slice().into());
        self.0.lock().bulk.extend(&room[..got]);
        Ok(())
    }
}

struct Pieces(VecDeque<Vec<u8>>);

impl Bulk for Pieces {
    fn piece(&self) -> Span<'_> {
        self.0[0].as_slice().into()
    }

    fn advance(&mut self) -> bool {
        self.0.pop_front();
        !self.0.is_empty()
    }
}

/// Writes a random conversation to a pipe, and returns what it should be read as.
fn converse(rng: &mut Rng, most: usize) -> (Pipe, Received, Vec<Notice>) {
    let pipe = Pipe(Mutex::new((VecDeque::new(), rng.fork())));
    let (mut outgoing, mut expected, mut notices) =
        (Outgoing::default(), Received::default(), Vec::new());
    let mut returned = Vec::new();
    let mut bulks = 0;
    for _ in 0..rng.u64(..20) {
        let some_bytes = |rng: &mut Rng, least, longest: usize| {
            let length = length(rng, longest.min(most)).max(least);
            bytes(rng, length)
        };
        match rng.u8(..5) {
            0 => outgoing.push_bytes(Kind::Heartbeat, &[]),
            1 => {
                let message = some_bytes(rng, 0, 3 * MAX_FRAME);
                outgoing.push_control(&message);
                notices.push(Notice::Control(message));
            }
            2 => {
                let pieces: Vec<_> = (0..rng.u8(1..4))
                    .map(|_| some_bytes(rng, 1, wasmpi_engine::MAX_PIECE))
                    .collect();
                expected.bulk.extend(pieces.concat());
                bulks += 1;
                outgoing.send_bulk(Box::new(Pieces(pieces.into())));
            }
            _ => {
                let frame = some_bytes(rng, 0, MAX_FRAME);
                let (header, payload) = frame.split_at(frame.len() / 8);
                if rng.bool() || !outgoing.write_through(&pipe, header, payload.into()) {
                    outgoing.push_bytes(Kind::Data, &frame);
                }
                expected.frames.push(frame);
            }
        }
        if rng.bool() {
            outgoing.write(&pipe, &mut returned);
        }
    }
    while !outgoing.write(&pipe, &mut returned) {}
    assert_eq!(returned.len(), bulks);
    (pipe, expected, notices)
}

/// Reads until the pipe is empty or the decoder stops, checking that its memory stays bounded.
fn decode(pipe: &Pipe) -> Result<(Received, Vec<Notice>), Broken> {
    let (inbox, mut notices, mut incoming) = (Recorder::default(), Vec::new(), Incoming::default());
    while !pipe.0.lock().0.is_empty() && !incoming.has_ended() {
        let notify = &mut |notice| notices.push(notice);
        let result = incoming.read(
            pipe,
            &mut Destination {
                from: 1,
                inbox: &inbox,
                notify,
            },
        );
        assert!(incoming.buffer.len() <= MAX_FRAME + READ_AHEAD + 4);
        result?;
    }
    Ok((inbox.0.into_inner(), notices))
}

#[test]
fn frames_survive_any_split_of_the_stream() {
    for seed in 0..300 {
        let (pipe, expected, notices) = converse(&mut Rng::with_seed(seed), usize::MAX);
        assert!(decode(&pipe).unwrap() == (expected, notices), "seed {seed}");
    }
}

#[test]
fn damaged_streams_are_refused_or_read_without_harm() {
    let mut refused = 0;
    for seed in 0..20_000 {
        let rng = &mut Rng::with_seed(seed);
        let (pipe, ..) = converse(rng, 24);
        let mut state = pipe.0.lock();
        for _ in 0..rng.u8(1..6) {
            let (stream, place) = (&mut state.0, rng.usize(..400));
            match rng.u8(..4) {
                0 => drop(stream.remove(place)),
                1 => stream.insert(place.min(stream.len()), rng.u8(..9)),
                2 => stream.extend(bytes(rng, 40)),
                _ => stream
                    .get_mut(place)
                    .into_iter()
                    .for_each(|byte| *byte ^= 1 << rng.u8(..8)),
            }
        }
        drop(state);
        let outcome =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| decode(&pipe).is_err()));
        refused += u32::from(outcome.unwrap_or_else(|_| panic!("seed {seed}")));
    }
    assert!((5_000..20_000).contains(&refused), "{refused} were refused");
}

#[test]
fn bad_frames_are_refused_from_their_first_word() {
    for (word, complaint) in [
        (
            0x01ff_ffff_u32,
            "a frame of 16777215 bytes, where at most 131072 may be",
        ),
        (
            0x0210_0001,
            "a frame of 1048577 bytes, where at most 1048576 may be",
        ),
        (0x0500_0001, "a frame of 1 bytes, where at most 0 may be"),
        (0x0000_0000, "a frame of unknown kind 0"),
        (0x0800_0000, "a frame of unknown kind 8"),
        (0x0300_0000, "a control message with a short part"),
    ] {
        let pipe = Pipe(Mutex::new((word.to_le_bytes().into(), Rng::with_seed(0))));
        assert_eq!(
            decode(&pipe).unwrap_err().to_string(),
            format!("it sent {complaint}")
        );
    }
}
