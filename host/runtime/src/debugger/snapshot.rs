//! A rank's registers and stack at one moment, laid out as gdb is to see them. It outlasts the
//! frames that it was taken from, so a rank can be looked at while it waits, and after it has failed.

use wasmpi_marshal::Memory;
use wasmtime::{FrameHandle, StoreContextMut, Val};

use super::addresses::{Addresses, CALLER, LOCALS, MOST_GLOBALS, RETURN_ADDRESS, SLOT};
use crate::guest::Guest;
use crate::load::Debuggable;

/// What gdb gets if it reads code: x86's `nop`, in which it finds no prologue and no epilogue.
const NO_OPERATION: u8 = 0x90;

#[derive(Default)]
pub(super) struct Snapshot {
    pub(super) pc: u64,
    /// The top of the innermost frame's operands, which just after a call is its result.
    pub(super) result: u128,
    /// The address of the innermost frame.
    pub(super) stack_pointer: u64,
    /// The frames and then the globals.
    stack: Vec<u8>,
    code: std::ops::Range<u64>,
    pub(super) memory: Option<Memory>,
}

impl Snapshot {
    pub(super) fn take(store: &mut StoreContextMut<'_, Guest>, code: &Debuggable) -> Self {
        let addresses = Addresses::new(code.is_64_bit);
        let address_of = |index: usize| {
            let instruction = code.instructions.get(index);
            instruction.map_or(0, |known| addresses.code + u64::from(known.address))
        };
        let mut this = Self {
            code: addresses.code..address_of(code.instructions.len().saturating_sub(1)) + 1,
            memory: Some(store.data().mpi.memory().clone()),
            ..Self::default()
        };
        let mut starts = Vec::new();
        for innermost in Vec::from_iter(store.debug_exit_frames()) {
            let mut next = Some(innermost);
            while let Some(frame) = next.take() {
                next = frame.parent(&mut *store).ok().flatten();
                let offset = offset_of(&frame, store);
                let Some(index) = offset.and_then(|offset| code.instruction_at(offset)) else {
                    continue;
                };
                if let Some(&callee) = starts.last() {
                    this.put(callee + RETURN_ADDRESS, address_of(index + 1));
                } else {
                    this.pc = address_of(index);
                }
                starts.push(this.stack.len() as u64);
                this.stack.extend([0; LOCALS as usize]);
                for local in 0..frame.num_locals(&mut *store).unwrap_or(0) {
                    this.push(frame.local(&mut *store, local).ok());
                }
            }
        }
        let len = this.stack.len() as u64;
        this.stack_pointer = addresses.globals.saturating_sub(len);
        for (&start, &end) in starts.iter().zip(starts.iter().skip(1).chain([&len])) {
            this.put(start + CALLER, this.stack_pointer + end);
        }
        let instance = Debuggable::instance(&mut *store);
        for index in 0..MOST_GLOBALS {
            let global = instance.and_then(|instance| instance.debug_global(&mut *store, index));
            this.push(global.map(|global| global.get(&mut *store)));
        }
        this
    }

    fn put(&mut self, offset: u64, word: u64) {
        self.stack[offset as usize..][..8].copy_from_slice(&word.to_le_bytes());
    }

    fn push(&mut self, value: Option<Val>) {
        let slot: [u8; SLOT as usize] = bits(value).to_le_bytes();
        self.stack.extend(slot);
    }

    /// Fills as much of `into` as is there, and says how much that is.
    pub(super) fn read(&self, address: u64, into: &mut [u8]) -> usize {
        if self.code.contains(&address) {
            into.fill(NO_OPERATION);
            return into.len();
        }
        if let Some(offset) = address.checked_sub(self.stack_pointer) {
            let rest = self.stack.get(offset as usize..).unwrap_or_default();
            let len = rest.len().min(into.len());
            into[..len].copy_from_slice(&rest[..len]);
            return len;
        }
        let Some(memory) = &self.memory else { return 0 };
        let len = (memory.len().saturating_sub(address as usize)).min(into.len());
        memory.read(address, &mut into[..len]).map_or(0, |()| len)
    }

    /// Wasmtime lets nobody change a local, so only what is in the rank's memory can be.
    pub(super) fn write(&self, address: u64, bytes: &[u8]) -> bool {
        let memory = self.memory.as_ref().filter(|_| address < self.code.start);
        memory.is_some_and(|memory| memory.write(address, bytes).is_ok())
    }
}

/// Where a frame is, in the module that was compiled.
pub(super) fn offset_of(
    frame: &FrameHandle,
    store: &mut StoreContextMut<'_, Guest>,
) -> Option<u32> {
    let (_, pc) = frame.wasm_function_index_and_pc(store).ok()??;
    Some(pc.raw())
}

/// Of the innermost frame. Wasmtime knows it at a breakpoint, and at a trap of compiled code.
pub(super) fn top_operand(store: &mut StoreContextMut<'_, Guest>) -> u128 {
    let innermost = store.debug_exit_frames().next();
    bits(innermost.and_then(|frame| {
        let top = frame.num_stacks(&mut *store).ok()?.checked_sub(1)?;
        frame.stack(store, top).ok()
    }))
}

fn bits(value: Option<Val>) -> u128 {
    match value {
        Some(Val::I32(value)) => value.cast_unsigned().into(),
        Some(Val::I64(value)) => value.cast_unsigned().into(),
        Some(Val::F32(bits)) => bits.into(),
        Some(Val::F64(bits)) => bits.into(),
        Some(Val::V128(vector)) => vector.as_u128(),
        _ => 0,
    }
}
