//! How the members of a communicator find its tree.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Tree;
use crate::account::{Account, Charge};

/// The trees that some of their members have yet to join. Those that have may be long gone.
#[derive(Default)]
pub(crate) struct Trees(Mutex<FxHashMap<(u64, u32), Unjoined>>);

struct Unjoined {
    tree: Arc<Tree>,
    missing: u32,
    _charge: Charge,
}

impl Trees {
    /// The tree of a context, once for each of its members on this node.
    pub(crate) fn join(&self, context: u64, members: u32, account: &'static Account) -> Arc<Tree> {
        // Ranks that are alone in their communicators may share a context.
        if members == 1 {
            return Arc::new(Tree::new(1));
        }
        match self.0.lock().entry((context, members)) {
            Entry::Occupied(unjoined) if unjoined.get().missing == 1 => unjoined.remove().tree,
            Entry::Occupied(mut unjoined) => {
                unjoined.get_mut().missing -= 1;
                unjoined.get().tree.clone()
            }
            Entry::Vacant(vacant) => {
                let tree = Arc::new(Tree::new(members));
                vacant.insert(Unjoined {
                    _charge: account.record(size_of_val(&*tree.vertices)),
                    tree: tree.clone(),
                    missing: members - 1,
                });
                tree
            }
        }
    }
}
