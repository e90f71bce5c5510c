//! The integers by which a guest names its objects.
//!
//! A handle holds its object's kind and its slot's generation above the index, so a handle of the
//! wrong kind, or one used after it was freed, is refused instead of naming something else.

use crate::abi::PREDEFINED_HANDLES;
use crate::account::{Account, Charge};
use crate::error::{Class, Error, Result, require};

const INDEX_BITS: u32 = 22;
const INDEX_MASK: u32 = (1 << INDEX_BITS) - 1;
const KIND_SHIFT: u32 = 27;
const GENERATION_MASK: u32 = (1 << KIND_SHIFT) - 1 - INDEX_MASK;

/// What a table holds, and how it words its errors.
#[derive(Debug)]
pub(crate) struct Kind {
    pub(crate) code: u32,
    pub(crate) noun: &'static str,
    pub(crate) class: Class,
    /// The null handle of this kind and its name.
    pub(crate) null: (u32, &'static str),
    /// The heap memory that a typical object holds.
    pub(crate) weight: usize,
}

impl Kind {
    #[cold]
    pub(crate) fn refuse(&self, handle: u32) -> Error {
        let Self {
            noun,
            null: (null, null_name),
            ..
        } = self;
        let cause = match handle {
            _ if handle == *null => format!("the {noun} is {null_name}"),
            _ if handle >> KIND_SHIFT == self.code => format!("{noun} {handle:#x} has been freed"),
            1..PREDEFINED_HANDLES => {
                format!("predefined handle {handle:#x} is not a {noun} that this call takes")
            }
            _ => format!("{handle:#x} is not a {noun}"),
        };
        Error::new(self.class, format_args!("{cause}"))
    }
}

/// One rank's objects of one kind.
pub(crate) struct Table<T> {
    kind: &'static Kind,
    slots: Vec<(u32, Option<T>)>,
    vacant: Vec<u32>,
    /// Follows the most objects ever held, so that making and freeing one costs no atomic.
    charge: Charge,
}

impl<T> Table<T> {
    pub(crate) fn new(kind: &'static Kind, account: &'static Account) -> Self {
        Self {
            kind,
            slots: Vec::new(),
            vacant: Vec::new(),
            charge: account.open(),
        }
    }

    pub(crate) fn insert(&mut self, value: T) -> Result<u32> {
        self.insert_with(|| value)
    }

    /// As [`Self::insert`], making a large object where it will lie.
    #[inline(always)]
    pub(crate) fn insert_with(&mut self, make: impl FnOnce() -> T) -> Result<u32> {
        let index = match self.vacant.pop() {
            Some(index) => index,
            None => self.grow()?,
        };
        let slot = &mut self.slots[index as usize];
        slot.1.get_or_insert_with(make);
        Ok(slot.0)
    }

    /// Makes sure that the next `insert` succeeds, and returns the handle that it will give.
    #[inline]
    pub(crate) fn reserve(&mut self) -> Result<u32> {
        let index = match self.vacant.last() {
            Some(&index) => index,
            None => self.grow().inspect(|&index| self.vacant.push(index))?,
        };
        Ok(self.slots[index as usize].0)
    }

    #[cold]
    fn grow(&mut self) -> Result<u32> {
        let index = self.slots.len() as u32;
        require!(
            index <= INDEX_MASK,
            NO_MEM,
            "a rank may hold at most {index} {}s",
            self.kind.noun
        );
        self.charge.grow(size_of::<T>() + self.kind.weight)?;
        self.slots
            .push((self.kind.code << KIND_SHIFT | index, None));
        Ok(index)
    }

    #[inline]
    pub(crate) fn find(&self, handle: u32) -> Option<&T> {
        let (current, value) = self.slots.get((handle & INDEX_MASK) as usize)?;
        value.as_ref().filter(|_| *current == handle)
    }

    #[inline]
    pub(crate) fn find_mut(&mut self, handle: u32) -> Option<&mut T> {
        let (current, value) = self.slots.get_mut((handle & INDEX_MASK) as usize)?;
        value.as_mut().filter(|_| *current == handle)
    }

    #[inline]
    pub(crate) fn get(&self, handle: u32) -> Result<&T> {
        self.find(handle).ok_or_else(|| self.kind.refuse(handle))
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, handle: u32) -> Result<&mut T> {
        let kind = self.kind;
        self.find_mut(handle).ok_or_else(|| kind.refuse(handle))
    }

    /// Takes the object out, and retires its handle.
    pub(crate) fn remove(&mut self, handle: u32) -> Result<T> {
        let value = self.retire(handle).and_then(Option::take);
        value.ok_or_else(|| self.kind.refuse(handle))
    }

    /// As [`Self::remove`], dropping the object where it lies.
    #[inline]
    pub(crate) fn discard(&mut self, handle: u32) {
        if let Some(value) = self.retire(handle) {
            *value = None;
        }
    }

    #[inline]
    fn retire(&mut self, handle: u32) -> Option<&mut Option<T>> {
        self.find(handle)?;
        let index = handle & INDEX_MASK;
        self.vacant.push(index);
        let slot = &mut self.slots[index as usize];
        slot.0 = handle & !GENERATION_MASK | (handle + INDEX_MASK + 1) & GENERATION_MASK;
        Some(&mut slot.1)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        self.slots
            .iter()
            .filter_map(|(handle, value)| Some((*handle, value.as_ref()?)))
    }
}

/// What a higher layer keeps for some of one table's objects, under their handles.
pub(crate) struct SideTable<T>(Vec<Option<(u32, T)>>);

impl<T> SideTable<T> {
    pub(crate) fn new() -> Self {
        Self(Vec::new())
    }

    #[inline(always)]
    pub(crate) fn insert(&mut self, handle: u32, value: T) {
        let index = (handle & INDEX_MASK) as usize;
        if index >= self.0.len() {
            self.0.resize_with(index + 1, || None);
        }
        self.0[index] = Some((handle, value));
    }

    #[inline]
    pub(crate) fn find(&self, handle: u32) -> Option<&T> {
        let (current, value) = self.0.get((handle & INDEX_MASK) as usize)?.as_ref()?;
        (*current == handle).then_some(value)
    }

    #[inline]
    pub(crate) fn find_mut(&mut self, handle: u32) -> Option<&mut T> {
        let (current, value) = self.0.get_mut((handle & INDEX_MASK) as usize)?.as_mut()?;
        (*current == handle).then_some(value)
    }

    #[inline]
    pub(crate) fn remove(&mut self, handle: u32) -> Option<T> {
        let slot = self.0.get_mut((handle & INDEX_MASK) as usize)?;
        Some(slot.take_if(|(current, _)| *current == handle)?.1)
    }
}
