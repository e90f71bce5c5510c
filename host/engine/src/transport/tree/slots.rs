//! The numbered slots of one vertex of a tree.

use rustc_hash::FxHashMap;

use super::{Key, Visit, Visitor};

/// A vertex's slots in one direction. Mostly one call is in flight, which then needs no hashing.
#[derive(Default)]
pub(super) struct Slots<T> {
    first_call: Option<(Key, Visitor)>,
    first: T,
    others: FxHashMap<Key, (Visitor, T)>,
}

impl<T: Default> Slots<T> {
    fn opener(&self, key: Key) -> Option<Visitor> {
        match self.first_call {
            Some((first, opener)) if first == key => Some(opener),
            _ if self.others.is_empty() => None,
            _ => self.others.get(&key).map(|slot| slot.0),
        }
    }

    /// A slot that is open, and whether it is one of the others, which have to be paid for.
    pub(super) fn get(&mut self, key: Key) -> Option<(&mut T, bool)> {
        match self.first_call {
            Some((first, _)) if first == key => Some((&mut self.first, false)),
            _ => self.others.get_mut(&key).map(|slot| (&mut slot.1, true)),
        }
    }

    /// Opens the visit's slot, and says whether it was closed. `opposite` is the other direction.
    pub(super) fn open<U: Default>(
        &mut self,
        visit: &Visit,
        opposite: &Slots<U>,
    ) -> Result<bool, Visitor> {
        let Visit { key, visitor, .. } = *visit;
        if let Some(opener) = self.opener(key) {
            let agrees = (opener.signature, opener.folds) == (visitor.signature, visitor.folds);
            return if agrees { Ok(false) } else { Err(opener) };
        }
        match opposite.opener(key) {
            Some(opener) if opener.signature != visitor.signature => return Err(opener),
            _ if self.first_call.is_none() => self.first_call = Some((key, visitor)),
            _ => drop(self.others.insert(key, (visitor, T::default()))),
        }
        Ok(true)
    }

    /// Closes a slot that its last visitor has emptied.
    pub(super) fn close(&mut self, key: Key) {
        if self.first_call.take_if(|first| first.0 == key).is_none() {
            self.others.remove(&key);
        }
    }
}
