//! `poll_oneoff`, by which a guest sleeps or waits for input.

use rustix::io::Errno;

use super::Call;
use super::process::{MONOTONIC_CLOCK, WALL_CLOCK};
use crate::guest::Guest;
use crate::wasi::descriptor::Descriptor;
use crate::wasi::error::{Result, translate};
use crate::wasi::stdio::{INPUT_POLL_NANOSECONDS, Input};
use crate::wasi::{MOST_RESOURCES, clocks};

/// Each descriptor for reading and for writing, and a timeout.
const MOST_SUBSCRIPTIONS: u32 = 2 * MOST_RESOURCES as u32 + 1;

const CLOCK: u8 = 0;
const READ: u8 = 1;
const WRITE: u8 = 2;
const IS_ABSOLUTE: u64 = 1;

struct Subscription {
    token: u64,
    kind: u8,
    awaits: Awaited,
}

enum Awaited {
    /// On the job's clock.
    Deadline(u64),
    Input(Input),
    /// Files are always ready.
    Nothing,
    Failed(Errno),
}

impl Call<'_> {
    fn subscription(&self, record: [u8; 48], now: u64) -> Result<Subscription> {
        let word = |index: usize| u64::from_le_bytes(record.as_chunks().0[index]);
        let (kind, number) = (word(1) as u8, word(2) as u32);
        let awaits = match (kind, self.wasi.descriptors.get(number)) {
            (CLOCK, _) if !matches!(number, WALL_CLOCK | MONOTONIC_CLOCK) => {
                Awaited::Failed(Errno::INVAL)
            }
            (CLOCK, _) if word(5) & IS_ABSOLUTE == 0 => {
                Awaited::Deadline(now.saturating_add(word(3)))
            }
            (CLOCK, _) => {
                let left = word(3).saturating_sub(self.time(number)?);
                Awaited::Deadline(self.time(MONOTONIC_CLOCK)?.saturating_add(left))
            }
            (READ, Ok(&Descriptor::Input(input))) => Awaited::Input(input),
            (READ | WRITE, Ok(_)) => Awaited::Nothing,
            (READ | WRITE, Err(_)) => Awaited::Failed(Errno::BADF),
            _ => return Err(Errno::INVAL.into()),
        };
        let token = word(0);
        Ok(Subscription {
            token,
            kind,
            awaits,
        })
    }
}

impl Subscription {
    /// When to look again, unless it has come to pass.
    fn next_look(&self, now: u64) -> Option<u64> {
        match self.awaits {
            Awaited::Deadline(deadline) => (deadline > now).then_some(deadline),
            Awaited::Input(input) => (!input.is_ready()).then_some(now + INPUT_POLL_NANOSECONDS),
            Awaited::Nothing | Awaited::Failed(_) => None,
        }
    }

    fn event(&self) -> [[u8; 8]; 4] {
        let errno = match self.awaits {
            Awaited::Failed(errno) => translate(errno).0,
            _ => 0,
        };
        let bytes = u64::from(self.kind != CLOCK);
        [
            self.token,
            u64::from(errno) | u64::from(self.kind) << 16,
            bytes,
            0,
        ]
        .map(u64::to_le_bytes)
    }
}

pub(super) async fn poll_oneoff(
    guest: &mut Guest,
    list: u32,
    events: u32,
    count: u32,
    result: u32,
) -> Result<()> {
    let clock = clocks::prepare_to_sleep(guest).await?;
    let subscriptions: Vec<_> = {
        let (call, now) = (Call::of(guest), clock.now());
        let records = call.load_list(list, count, MOST_SUBSCRIPTIONS)?.into_iter();
        records
            .map(|record| call.subscription(record, now))
            .collect::<Result<_>>()?
    };
    loop {
        let (now, mut happened, mut looks) = (clock.now(), Vec::new(), Vec::new());
        for subscription in &subscriptions {
            match subscription.next_look(now) {
                Some(time) => looks.push(time),
                None => happened.push(subscription.event()),
            }
        }
        if !happened.is_empty() {
            let call = Call::of(guest);
            call.store(events, happened.as_flattened().as_flattened())?;
            return call.store_size(result, happened.len());
        }
        clock
            .sleep_until(looks.into_iter().min().ok_or(Errno::INVAL)?)
            .await;
    }
}
