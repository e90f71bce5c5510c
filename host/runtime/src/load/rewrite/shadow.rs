//! Under `check`, tests the [`Shadow`] before each access.
//!
//! The inline test looks only at whole granules. If it finds anything it calls one added function,
//! the *filter*, which looks at the very bytes, and calls the host if they are poisoned or watched.

use rustc_hash::FxHashSet;
use wasm_encoder::{
    BlockType, BranchHint, BranchHints, EntityType, Function, FunctionSection, ImportSection,
    InstructionSink, MemArg, TypeSection, ValType,
};
use wasmparser::{FunctionBody, Parser, Payload};
use wasmpi_marshal::{Shadow, Watch};

use super::function_names;
use crate::imports::SUSPECT;
use crate::load::layout::Layout;

/// The C library's functions on strings read whole words, and so past the end of their last.
const WORD_READERS: &[&str] = &["str", "stp", "mem", "mbs", "wcs"];
/// A longer function would outgrow the largest that Wasm allows.
const LONGEST_TESTED_BODY: usize = 512 << 10;
/// Wasmtime would compare an address with the memory's size if its offset passed the guard pages.
const LARGEST_FOLDED_OFFSET: u32 = 256 << 10;
/// Of clang's frames: two kinds of poison, their alignment, and the least size of one that outlives its call.
const BEFORE_FRAME: i32 = 0xf1;
const RETURNED: i32 = 0xf5;
const FRAME_ALIGNMENT: i32 = 32;
const SMALLEST_FRAME: i32 = 64;
const GRANULE: u32 = Shadow::GRANULE as u32;
const HALF: u32 = GRANULE / 2;

/// What is added to one module.
#[derive(Default)]
pub(super) struct Instrumentation {
    /// Of the filter and of [`SUSPECT`]: an address, a length, and [`origin`].
    signature: u32,
    /// The index of [`SUSPECT`], which is the last import.
    pub(super) import: u32,
    /// That of the filter, which is the last function.
    filter: u32,
    pointer_bytes: i32,
    /// None in a module without names, where any function may be one.
    word_readers: Option<FxHashSet<u32>>,
    /// Without these, the filter's calls would lie in hot loops.
    pub(super) hints: BranchHints,
}

impl Instrumentation {
    pub(super) fn new(module: &[u8], import: u32, layout: Layout) -> Self {
        let payloads = Parser::new(0).parse_all(module).map_while(Result::ok);
        let sections = payloads.filter_map(|payload| match payload {
            Payload::CustomSection(section) => Some(section),
            _ => None,
        });
        let mut names = sections
            .flat_map(|section| function_names(&section))
            .peekable();
        let word_readers = names.peek().is_some().then(|| {
            let reads_words = |name: &str| WORD_READERS.iter().any(|start| name.starts_with(start));
            let readers = names.filter(|naming| reads_words(naming.name.trim_start_matches('_')));
            readers.map(|naming| naming.index).collect()
        });
        Self {
            import,
            pointer_bytes: if layout.is_64_bit { 8 } else { 4 },
            word_readers,
            ..Self::default()
        }
    }

    /// `index` is the one that the next type gets.
    pub(super) fn add_type(&mut self, types: &mut TypeSection, index: u32) {
        self.signature = index;
        types.ty().function([ValType::I32; 3], []);
    }

    pub(super) fn add_import(&self, imports: &mut ImportSection) {
        imports.import(SUSPECT.0, SUSPECT.1, EntityType::Function(self.signature));
    }

    pub(super) fn add_declaration(&mut self, functions: &mut FunctionSection) {
        self.filter = self.import + 1 + functions.len();
        functions.function(self.signature);
    }

    /// For the function that has this index in the original.
    pub(super) fn tests(&self, function: u32, body: &FunctionBody<'_>) -> Option<Tests> {
        (body.range().len() <= LONGEST_TESTED_BODY).then(|| Tests {
            filter: self.filter,
            reads_words: (self.word_readers.as_ref()).is_none_or(|all| all.contains(&function)),
            hints: Vec::new(),
        })
    }

    pub(super) fn filter_body(&self) -> Function {
        let [address, length, origin, at, rest, step, end, value] = [0, 1, 2, 3, 4, 5, 6, 7];
        let mut function = Function::new([(5, ValType::I32)]);
        let code = &mut function.instructions();
        code.local_get(address).local_set(at);
        code.local_get(length).local_tee(rest).i32_eqz().br_if(0);
        code.loop_(BlockType::Empty).block(BlockType::Empty);

        // Most of a long copy goes by eight granules at a time.
        code.local_get(rest).i32_const(64).i32_ge_u();
        code.if_(BlockType::Empty).i32_const(64).local_set(step);
        code.local_get(at).i32_const(-8).i32_and().local_get(at);
        code.i32_eq().local_get(at);
        shadow_address(code).i64_load(shadow_offset(0));
        code.i64_const(i64::from_le_bytes([concern(false); 8]));
        code.i64_const(-1).local_get(origin).i32_const(1).i32_and();
        code.i32_eqz().select().i64_and().i64_eqz();
        code.i32_and().br_if(1).end();

        // `step` bytes of one granule, which end at `end` within it.
        code.i32_const(8).local_get(at).i32_const(7).i32_and();
        code.i32_sub().local_tee(step).local_get(rest);
        code.local_get(step).local_get(rest).i32_lt_u().select();
        code.local_tee(step).local_get(at).i32_const(7).i32_and();
        code.i32_add().local_set(end).local_get(at);
        shadow_address(code).i32_load8_u(shadow_offset(0));
        code.local_tee(value);

        // Is it poisoned, or is a half that it touches watched for this kind of access?
        code.i32_const(0).i32_const(Watch::FIRST_HALF.into());
        code.local_get(at).i32_const(4).i32_and().select();
        code.i32_const(Watch::SECOND_HALF.into()).i32_const(0);
        code.local_get(end)
            .i32_const(4)
            .i32_gt_u()
            .select()
            .i32_or();
        code.i32_const(Watch::Stores as i32);
        code.i32_const(Watch::Loads as i32);
        code.local_get(origin).i32_const(1).i32_and().select();
        code.i32_and().i32_const(Shadow::POISON.into()).i32_or();
        code.i32_and();

        // Or does it reach past the usable bytes? Subtracting 1 makes 0 stand for 8.
        code.local_get(end).i32_const(1).i32_sub();
        code.local_get(value).i32_const(1).i32_sub();
        code.i32_const(Shadow::USABLE.into()).i32_and().i32_gt_u();
        code.i32_or().if_(BlockType::Empty);

        // As a function of a `--check` build returns, it writes the first word of its frame and
        // reads the last, which are both poisoned.
        code.local_get(value).i32_const(BEFORE_FRAME).i32_eq();
        code.local_get(address).i32_const(FRAME_ALIGNMENT - 1);
        code.i32_and().i32_eqz().i32_and();
        code.local_get(value).i32_const(RETURNED).i32_eq();
        code.local_get(address).local_get(length).i32_add();
        code.i32_const(SMALLEST_FRAME - 1)
            .i32_and()
            .i32_eqz()
            .i32_and();
        code.local_get(origin).i32_const(1).i32_and().select();
        code.local_get(length)
            .i32_const(self.pointer_bytes)
            .i32_eq();
        code.i32_and().br_if(3);

        code.local_get(address).local_get(length).local_get(origin);
        code.call(self.import).return_().end();

        code.end();
        code.local_get(at).local_get(step).i32_add().local_set(at);
        code.local_get(rest).local_get(step).i32_sub();
        code.local_tee(rest).br_if(0).end().end();
        function
    }
}

/// Adds the tests to one function.
pub(super) struct Tests {
    filter: u32,
    reads_words: bool,
    pub(super) hints: Vec<BranchHint>,
}

/// One load or store.
pub(super) struct Access {
    pub(super) argument: wasmparser::MemArg,
    pub(super) is_store: bool,
    /// Of its instruction, in the original.
    pub(super) offset: usize,
}

impl Tests {
    /// For an access whose address is in the local `address`.
    pub(super) fn one(&mut self, access: &Access, address: u32, function: &mut Function) {
        let offset = super::accesses::saturated(access.argument.offset);
        let mut bytes = 1u32 << access.argument.max_align;
        if self.reads_words && !access.is_store && bytes >= 4 {
            bytes = 1;
        }
        let alignment = GRANULE.min(1 << access.argument.align);
        let granules = (GRANULE - alignment + bytes).div_ceil(GRANULE);
        // Accesses at several offsets from one address then share the address of its shadow.
        let folded = match offset <= LARGEST_FOLDED_OFFSET {
            true => offset / GRANULE,
            false => 0,
        };
        let code = &mut function.instructions();
        plus(code.local_get(address), offset - folded * GRANULE);
        match granules {
            1 => shadow_address(code).i32_load8_u(shadow_offset(folded)),
            2 => shadow_address(code).i32_load16_u(shadow_offset(folded)),
            _ => shadow_address(code).i32_load(shadow_offset(folded)),
        };
        let concern = u32::from_le_bytes([concern(access.is_store); 4]) >> (32 - 8 * granules);
        if granules == 1 && bytes <= HALF {
            // An `int` variable has a granule with 4 usable bytes, which concerns only its second half.
            plus(code.local_get(address), offset % GRANULE);
            code.i32_const(HALF.cast_signed()).i32_and();
            code.i32_const((concern & !HALF).cast_signed()).i32_or();
        } else {
            code.i32_const(concern.cast_signed());
        }
        code.i32_and();
        self.hints.push(BranchHint {
            branch_func_offset: function.byte_len() as u32,
            branch_hint_value: 0,
        });
        let code = &mut function.instructions();
        plus(code.if_(BlockType::Empty).local_get(address), offset);
        code.i32_const(bytes.cast_signed());
        self.call(access.offset, access.is_store, code);
        code.end();
    }

    /// For a copy or fill at `offset` in the original, whose address and length are on the stack.
    pub(super) fn call(&self, offset: usize, is_store: bool, code: &mut InstructionSink<'_>) {
        code.i32_const(origin(offset, is_store)).call(self.filter);
    }
}

/// Which instruction makes an access, and in the lowest bit whether it writes.
fn origin(offset: usize, is_store: bool) -> i32 {
    (offset << 1) as i32 | i32::from(is_store)
}

/// The bits of a granule's shadow that may matter to an access.
fn concern(is_store: bool) -> u8 {
    match is_store {
        true => u8::MAX,
        false => !(Watch::Stores as u8),
    }
}

fn plus(code: &mut InstructionSink<'_>, constant: u32) {
    if constant != 0 {
        code.i32_const(constant.cast_signed()).i32_add();
    }
}

fn shadow_address<'a, 'b>(code: &'a mut InstructionSink<'b>) -> &'a mut InstructionSink<'b> {
    code.i32_const(GRANULE.ilog2().cast_signed()).i32_shr_u();
    code.i32_const(Shadow::START as i32).i32_or()
}

fn shadow_offset(granules: u32) -> MemArg {
    MemArg {
        offset: granules.into(),
        align: 0,
        memory_index: 0,
    }
}
