//! When another rank may touch a rank's windows.
//!
//! A rank that has windows opens its gate while it waits or makes a long put, and an origin then
//! writes for itself. A write that finds the gate closed is queued in the rank's mailbox. Nobody goes
//! ahead of a queued write, so it counts as complete at once.

use crossbeam_utils::CachePadded;

use crate::transport::gate::{Gate, Inside};
use crate::transport::sync::{AtomicU32, Ordering, SpinLock};

/// Origins write `queued` and the rank writes `applied`, so each has a cache line of its own.
pub(crate) struct Door {
    /// Held for each access that must be atomic.
    turn: CachePadded<SpinLock<()>>,
    /// How many accesses have been queued, and how many of them applied. Both wrap.
    queued: CachePadded<AtomicU32>,
    applied: CachePadded<AtomicU32>,
}

impl Door {
    pub(crate) fn new() -> Self {
        Self {
            turn: SpinLock::new(()).into(),
            queued: AtomicU32::new(0).into(),
            applied: AtomicU32::new(0).into(),
        }
    }

    /// Holds the rank in its call, unless it is running or has accesses to apply first.
    #[inline]
    pub(super) fn claim<'a>(&self, gate: &'a Gate) -> Option<Inside<'a>> {
        self.is_settled().then(|| gate.enter())?
    }

    /// For the rank itself, an origin that has claimed it, or one that only reads.
    #[inline]
    pub(super) fn atomically<R>(&self, access: impl FnOnce() -> R) -> R {
        self.turn.with(|()| access())
    }

    /// Comes before the access goes into the mailbox.
    #[inline]
    pub(super) fn count_queued(&self) {
        self.queued.fetch_add(1, Ordering::Relaxed);
    }

    /// Only the rank itself calls it.
    #[inline]
    pub(super) fn count_applied(&self) {
        let applied = self.applied.load(Ordering::Relaxed).wrapping_add(1);
        self.applied.store(applied, Ordering::Release);
    }

    #[inline]
    pub(super) fn queued(&self) -> u32 {
        self.queued.load(Ordering::Relaxed)
    }

    /// Whether every access that was in the mailbox when `queued` was read has been applied.
    #[inline]
    pub(super) fn has_applied(&self, queued: u32) -> bool {
        self.applied.load(Ordering::Acquire).wrapping_sub(queued) as i32 >= 0
    }

    /// Whether the rank's windows hold every access that has been completed.
    #[inline]
    pub(super) fn is_settled(&self) -> bool {
        self.has_applied(self.queued())
    }

    /// Whether more than `accesses` wait to be applied.
    #[inline]
    pub(super) fn is_behind_by(&self, accesses: u32) -> bool {
        !self.has_applied(self.queued().wrapping_sub(accesses))
    }
}

#[cfg(all(test, loom))]
#[allow(unsafe_code)]
mod loom_tests {
    use loom::thread;

    use super::Door;
    use crate::transport::gate::Gate;
    use crate::transport::mailbox::Mailbox;
    use crate::transport::sync::UnsafeCell;

    struct Target {
        door: Door,
        gate: Gate,
        mailbox: Mailbox<u8>,
        memory: UnsafeCell<Vec<u8>>,
    }

    // SAFETY: this is what the tests check; loom fails them on any unordered access.
    unsafe impl Sync for Target {}

    impl Target {
        fn accumulate(&self, value: u8) {
            self.door.atomically(|| self.write(value));
        }

        fn claim(&self, value: u8) -> bool {
            let inside = self.door.claim(&self.gate);
            inside.map(|_inside| self.accumulate(value)).is_some()
        }

        fn write(&self, value: u8) -> Vec<u8> {
            // SAFETY: as above.
            self.memory.with_mut(|memory| unsafe {
                (*memory).push(value);
                (*memory).clone()
            })
        }
    }

    fn model(test: impl Fn(&'static Target) + Sync + Send + 'static) {
        let mut builder = loom::model::Builder::new();
        builder.preemption_bound = Some(2);
        builder.check(move || {
            test(Box::leak(Box::new(Target {
                door: Door::new(),
                gate: Gate::default(),
                mailbox: Mailbox::new(2, 128),
                memory: UnsafeCell::new(Vec::new()),
            })));
        });
    }

    #[test]
    fn loom_a_claimant_writes_only_while_the_rank_waits() {
        model(|target| {
            let writer = thread::spawn(move || target.claim(1));
            for _ in 0..2 {
                target.write(0);
                target.gate.open();
                target.accumulate(5);
                target.gate.close();
            }
            target.write(3);
            let claims = usize::from(writer.join().unwrap());
            let written = target.write(4);
            assert_eq!(written.len(), 6 + claims);
            assert!(written.starts_with(&[0]) && written.ends_with(&[3, 4]));
        });
    }

    /// One of the two only holds the gate, since loom cannot follow two threads that spin.
    #[test]
    fn loom_the_rank_waits_for_the_last_of_two_claimants() {
        model(|target| {
            target.gate.open();
            let writer = thread::spawn(move || target.claim(1));
            let idler = thread::spawn(move || drop(target.gate.enter()));
            target.gate.close();
            let written = target.write(2);
            idler.join().unwrap();
            assert_eq!(written.len(), 1 + usize::from(writer.join().unwrap()));
        });
    }

    #[test]
    fn loom_claimants_accumulate_one_at_a_time() {
        model(|target| {
            target.gate.open();
            let other = thread::spawn(move || target.claim(1));
            assert!(target.claim(2) && other.join().unwrap());
            target.gate.close();
            assert_eq!(target.write(3).len(), 3);
        });
    }

    #[test]
    fn loom_a_claim_never_overtakes_a_queued_write() {
        model(|target| {
            let mut reader = target.mailbox.reader();
            let origin = thread::spawn(move || {
                for value in [1, 2] {
                    if !target.claim(value) {
                        target.door.count_queued();
                        target.mailbox.push(value);
                    }
                }
            });
            let mut serve = || {
                while reader.pop(|value, _| target.accumulate(value)) {
                    target.door.count_applied();
                }
            };
            target.gate.open();
            serve();
            origin.join().unwrap();
            target.gate.close();
            serve();
            assert!(target.door.is_settled());
            assert_eq!(target.write(3), [1, 2, 3]);
        });
    }
}
