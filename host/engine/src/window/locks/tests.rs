use super::*;

/// Origins take random locks and give them back in random order, for ever.
#[cfg(not(loom))]
#[test]
fn held_locks_never_conflict_and_nobody_starves() {
    const ORIGINS: u32 = 8;
    for seed in 0..200 {
        let (mut random, locks) = (fastrand::Rng::with_seed(seed), Locks::new(3));
        let mut wanted = [None::<(Lock, u32)>; ORIGINS as usize];
        let mut held = [None::<Lock>; ORIGINS as usize];
        for step in 0..5000 {
            let origin = random.u32(..ORIGINS);
            let granted = if let Some(lock) = held[origin as usize].take() {
                locks.release(lock).to_vec()
            } else if let Some((lock, since)) = wanted[origin as usize] {
                assert!(step - since < 1500, "seed {seed}: {lock:?} starves");
                continue;
            } else {
                let member = random.u32(..3);
                let lock = match random.u32(..=seed as u32 % 20 + 2) {
                    0 => Lock::Exclusive(member),
                    odd if odd % 2 == 1 => Lock::All,
                    _ => Lock::Shared(member),
                };
                wanted[origin as usize] = Some((lock, step));
                let waiter = Waiter {
                    origin,
                    lock,
                    holds_another: false,
                };
                Vec::from_iter(locks.acquire(waiter).then_some(origin))
            };
            for origin in granted {
                let (lock, _) = wanted[origin as usize].take().unwrap();
                let conflict = held.iter().flatten().find(|other| other.conflicts(lock));
                assert_eq!(conflict, None, "seed {seed}: {lock:?} was granted");
                held[origin as usize] = Some(lock);
            }
        }
    }
}

/// The first lock is taken from its word, and the second brings that into the table.
#[cfg(loom)]
#[test]
fn loom_a_lock_that_races_with_an_unlock_is_granted_once() {
    for second in [Lock::Exclusive(0), Lock::Shared(0), Lock::All] {
        loom::model(move || {
            let (locks, data) = &*Box::leak(Box::new((Locks::new(1), AtomicU32::new(0))));
            let waiter = |origin, lock| Waiter {
                origin,
                lock,
                holds_another: false,
            };
            let first = Lock::Exclusive(0);
            assert!(locks.acquire(waiter(0, first)));
            let holder = loom::thread::spawn(move || {
                data.store(1, Relaxed);
                locks.release(first)
            });
            let is_taken = locks.acquire(waiter(1, second));
            assert!(!is_taken || data.load(Relaxed) == 1);
            assert_eq!(holder.join().unwrap().len(), usize::from(!is_taken));
            assert!(!locks.acquire(waiter(0, first)));
        });
    }
}

#[cfg(loom)]
#[test]
fn loom_a_word_and_the_table_never_grant_conflicting_locks() {
    loom::model(|| {
        let locks = &*Box::leak(Box::new(Locks::new(1)));
        let take = |lock| {
            locks.acquire(Waiter {
                origin: 0,
                lock,
                holds_another: false,
            })
        };
        assert!(take(Lock::Shared(0)) && locks.release(Lock::Shared(0)).is_empty());
        let other = loom::thread::spawn(move || take(Lock::Exclusive(0)));
        assert_ne!(take(Lock::All), other.join().unwrap());
    });
}
