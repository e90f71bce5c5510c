//! Reports the use of memory that belongs to no live object, by the program or by one of its calls.

use std::fmt::Display;

use wasmpi_engine::events::{SiteId, Touch};
use wasmpi_marshal::PeerBuffer;

use super::objects::{Fault, Object, Storage};
use super::{action, in_bytes, is_folded};
use crate::Kind;
use crate::check::Rule;
use crate::check::log::{Part, items};
use crate::check::observer::RankChecker;
use crate::check::variables::{TOO_SHORT, too_short};

const OUTSIDE: Rule = Rule(
    Kind::InvalidAccess,
    "an array of N items has the indices 0 to N-1; check the index, and the size that was asked for",
);
const BEYOND_SIZE: Rule = Rule(
    Kind::InvalidAccess,
    "`reserve` and `clear` leave a vector without items; use `resize` or `push_back`, and indices below `size()`",
);
const FREED: Rule = Rule(
    Kind::InvalidAccess,
    "free memory after its last use; `realloc`, and a vector that grows, also end the old block",
);
const GONE: Rule = Rule(
    Kind::InvalidAccess,
    "a local variable ends with its block; declare it further out, or allocate it",
);
const BAD_FREE: Rule = Rule(
    Kind::InvalidAccess,
    "free each block once, by the address that its allocation gave",
);

/// A receive's buffer may be far longer than any message, so only so much of a run is looked at.
const LONGEST_RUN: i64 = 16 << 20;

impl Object {
    fn in_words(&self) -> String {
        match &self.storage {
            Storage::Heap => "a block of the heap".to_owned(),
            Storage::Stack(Some(name)) => format!("the local variable `{name}`"),
            Storage::Stack(None) => "an object on the stack".to_owned(),
            Storage::Static(Some(name)) => format!("the global variable `{name}`"),
            Storage::Static(None) => "a literal".to_owned(),
        }
    }

    /// Where it began and ended, as far as that is known.
    pub(super) fn history(&self, rank: u32) -> impl Iterator<Item = Part> + use<> {
        let size = in_bytes(self.size());
        let began = match &self.storage {
            Storage::Heap => format!("allocates {size}"),
            Storage::Stack(Some(name)) | Storage::Static(Some(name)) => {
                format!("declares `{name}`, of {size}")
            }
            _ => format!("declares {size}"),
        };
        let ended = self.release.map(|site| Part::new(rank, site, "frees it"));
        let parts = [Part::new(rank, self.origin, began)].into_iter();
        (parts.chain(ended)).filter(|part| part.site != SiteId::default())
    }
}

/// The rule, and what is used in words.
fn describe(object: Option<&Object>, fault: Fault, address: i64) -> (Rule, String) {
    let what = object.map_or("an object".to_owned(), Object::in_words);
    match fault {
        Fault::Outside if object.is_some_and(|object| address < object.bytes.start) => {
            (OUTSIDE, format!("before the start of {what}"))
        }
        Fault::Outside => (OUTSIDE, format!("past the end of {what}")),
        Fault::BeyondSize => (BEYOND_SIZE, "past the size of a std::vector".to_owned()),
        Fault::Freed(_) => (FREED, "a block that has been freed".to_owned()),
        Fault::Returned => (GONE, format!("{what}, whose function has returned")),
        Fault::OutOfScope => (GONE, format!("{what}, whose scope has ended")),
    }
}

impl RankChecker {
    /// For an access of the guest's own, of which `invalid` is the first byte that it may not use.
    pub(super) fn invalid_access(&mut self, access: Touch, invalid: i64) {
        if !self.memory.is_new(access.site, access.is_store) {
            return;
        }
        let (object, fault) = self.memory.explain(invalid, &access.range());
        let (rule, place) = describe(object.as_ref(), fault, invalid);
        let mut detail = action(access);
        if let Some(object) = &object {
            detail += &format!(" at offset {}", access.address - object.bytes.start);
        }
        let verb = if access.is_store { "writes" } else { "reads" };
        let part = Part::new(self.rank, access.site, detail);
        self.report(rule, format!("the program {verb} {place}"), part, object);
    }

    /// Returns whether the current call may use all of `data`.
    pub(in crate::check) fn check_usable(&self, data: &PeerBuffer) -> bool {
        let Some(invalid) = self.first_invalid(data) else {
            return true;
        };
        if !self.memory.is_new(self.site, false) {
            return false;
        }
        // One that starts too early is meant for what follows.
        let reach = if invalid == data.span().0 {
            data.datatype().extent().clamp(1, 16)
        } else {
            1
        };
        let (object, fault) = self.memory.explain(invalid, &(invalid..invalid + reach));
        let (address, part) = (data.address(), self.part(items(data)));
        let room = (object.as_ref()).and_then(|object| {
            (object.bytes.start..=object.bytes.end)
                .contains(&address)
                .then_some(object.bytes.end - address)
        });
        let (rule, message) = match room {
            Some(room) if fault == Fault::Outside && invalid >= address => {
                (TOO_SHORT, too_short(data.span().1 - address, room as u64))
            }
            _ => {
                let (rule, place) = describe(object.as_ref(), fault, invalid);
                (rule, format!("a call's buffer reaches {place}"))
            }
        };
        self.note_with_history(rule, message, part, object.as_ref());
        false
    }

    /// If `data` has been freed or has left the stack: what happened to it, and where it came from.
    pub(in crate::check) fn loss_of(&self, data: &PeerBuffer) -> Option<(&'static str, Vec<Part>)> {
        let first = data.span().0..data.span().0 + 1;
        let invalid = self.memory.shadow()?.first_invalid(first.clone())?;
        let (object, fault) = self.memory.explain(invalid, &first);
        let what = match fault {
            Fault::Freed(_) => "is freed",
            Fault::Returned | Fault::OutOfScope => "goes out of scope",
            Fault::Outside | Fault::BeyondSize => return None,
        };
        let history = object.iter().flat_map(|object| object.history(self.rank));
        Some((what, history.collect()))
    }

    fn first_invalid(&self, data: &PeerBuffer) -> Option<i64> {
        let shadow = self.memory.shadow().filter(|_| !is_folded(data))?;
        let mut invalid = None;
        data.any_run(|run| {
            invalid = shadow.first_invalid(run.start..run.end.min(run.start + LONGEST_RUN));
            invalid.is_some()
        });
        invalid
    }

    pub(super) fn bad_free(&mut self, address: i64, site: SiteId) {
        let Some(shadow) = self.memory.shadow() else {
            return;
        };
        let address = address.clamp(0, u32::MAX.into());
        if !self.memory.is_new(site, true) {
            return;
        }
        let object = match shadow.first_invalid(address..address + 1) {
            Some(_) => self.memory.explain(address, &(address..address + 1)).0,
            None => self.memory.object_at(address, address),
        };
        let message = match &object {
            Some(block) if block.release.is_some() => "a block is freed twice".to_owned(),
            Some(block) if block.storage == Storage::Heap => {
                let offset = address - block.bytes.start;
                format!("a block is freed by the address of its byte {offset}")
            }
            Some(variable) => format!("{} is freed", variable.in_words()),
            None => "an address is freed that is not of a live block of the heap".to_owned(),
        };
        self.report(
            BAD_FREE,
            message,
            Part::new(self.rank, site, "frees it"),
            object,
        );
    }

    /// One wrong size or lifetime shows on each line that uses the object, and the first is enough.
    fn report(&mut self, rule: Rule, message: String, part: Part, object: Option<Object>) {
        let origin = object.as_ref().map(|object| object.origin);
        let origin = origin.filter(|&origin| origin != SiteId::default());
        if origin.is_none_or(|origin| self.memory.known_objects.insert((rule, origin))) {
            self.note_with_history(rule, message, part, object.as_ref());
        }
    }

    pub(super) fn note_with_history(
        &self,
        rule: Rule,
        message: impl Display,
        part: Part,
        object: Option<&Object>,
    ) {
        let history = object.iter().flat_map(|object| object.history(self.rank));
        (self.checker.log).note(rule, message, [part].into_iter().chain(history));
    }
}
