//! The file from which gdb takes a program's symbols: an x86-64 executable without code.

mod dwarf;
mod exception_hook;
mod expressions;

use std::path::Path;

use gimli::write::{
    Address, CallFrameInstruction, CommonInformationEntry, EndianVec, Expression,
    FrameDescriptionEntry, FrameTable, Sections,
};
use gimli::{Encoding, Format, LittleEndian, X86_64};
use object::elf;
use object::write::elf::{FileHeader, SectionHeader, Sym, Writer};

use super::addresses::{Addresses, CALLER, RETURN_ADDRESS};
use crate::load::DebugInfo;

type Written = Sections<EndianVec<LittleEndian>>;

/// A program's symbols, for gdb.
pub struct SymbolFile {
    /// The contents of the file.
    pub elf: Vec<u8>,
    /// Whether the program was built with `-g`, and not only with line tables.
    pub has_variables: bool,
    /// The symbol of its main program, which is safe to put into a command.
    pub main: String,
}

impl SymbolFile {
    /// For the module at `path`. The error follows the file's name.
    pub fn of(path: &Path) -> Result<Self, String> {
        let info = DebugInfo::read(path)?;
        Self::new(&info).map_err(|error| format!("has DWARF that cannot be used: {error}"))
    }

    fn new(info: &DebugInfo) -> anyhow::Result<Self> {
        let addresses = Addresses::new(info.is_64_bit);
        let mut sections = Sections::new(EndianVec::new(LittleEndian));
        let has_variables = match info.dwarf() {
            Some(dwarf) => dwarf::translate(dwarf, addresses, info, &mut sections)?,
            None => false,
        };
        frame_table(addresses.code, info.code_len).write_debug_frame(&mut sections.debug_frame)?;
        Ok(Self {
            elf: executable(info, addresses, &sections)?,
            has_variables,
            main: main_program(info).to_owned(),
        })
    }
}

/// In Fortran and Rust, `main` only calls it.
fn main_program(info: &DebugInfo) -> &str {
    let is_crate = |name: &str| name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_');
    let mut names = info.functions.iter().map(|(name, _)| name.as_str());
    names
        .find(|&name| name == "_QQmain" || name.strip_suffix("::main").is_some_and(is_crate))
        .unwrap_or("main")
}

/// One rule finds the caller of every function.
fn frame_table(code: u64, len: u64) -> FrameTable {
    let encoding = Encoding {
        address_size: 8,
        format: Format::Dwarf32,
        version: 1,
    };
    let in_frame = |offset: u64| {
        let mut address = Expression::new();
        address.op_breg(X86_64::RSP, offset as i64);
        address
    };
    let mut caller = in_frame(CALLER);
    caller.op_deref();
    let mut common = CommonInformationEntry::new(encoding, 1, -8, X86_64::RA);
    common.add_instruction(CallFrameInstruction::CfaExpression(caller));
    let returning = in_frame(RETURN_ADDRESS);
    common.add_instruction(CallFrameInstruction::Expression(X86_64::RA, returning));
    let mut table = FrameTable::default();
    let common = table.add_cie(common);
    let all_code = FrameDescriptionEntry::new(Address::Constant(code), len as u32);
    table.add_fde(common, all_code);
    table
}

fn executable(
    info: &DebugInfo,
    addresses: Addresses,
    sections: &Written,
) -> anyhow::Result<Vec<u8>> {
    let code = addresses.code;
    let hook = addresses.exception_hook() - code;
    let hook = (exception_hook::NAME.to_owned(), hook..hook + 1);
    let mut debugging = Vec::new();
    sections.for_each(|id, data| {
        debugging.extend((!data.slice().is_empty()).then(|| (id.name(), data.slice().to_vec())));
        anyhow::Ok(())
    })?;
    let mut bytes = Vec::new();
    let mut writer = Writer::new(object::Endianness::Little, true, &mut bytes);
    writer.reserve_file_header();
    let (text_name, text) = (
        writer.add_section_name(b".text"),
        writer.reserve_section_index(),
    );
    let mut headers = vec![SectionHeader {
        sh_type: elf::SHT_NOBITS,
        sh_flags: (elf::SHF_ALLOC | elf::SHF_EXECINSTR).into(),
        sh_addr: code,
        ..section_header(text_name, 0, info.code_len)
    }];
    for (name, data) in &debugging {
        writer.reserve_section_index();
        let (name, offset) = (
            writer.add_section_name(name.as_bytes()),
            writer.reserve(data.len(), 1),
        );
        headers.push(section_header(name, offset as u64, data.len() as u64));
    }
    let mut symbols = Vec::new();
    writer.reserve_null_symbol_index();
    let functions = info.functions.iter().chain([&hook]);
    for (name, body) in functions.filter(|(name, _)| !name.contains('\0')) {
        writer.reserve_symbol_index(Some(text));
        symbols.push(Sym {
            name: Some(writer.add_string(name.as_bytes())),
            section: Some(text),
            st_info: elf::STB_GLOBAL << 4 | elf::STT_FUNC,
            st_other: elf::STV_DEFAULT,
            st_shndx: 0,
            st_value: code + body.start,
            st_size: body.end - body.start,
        });
    }
    writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab();
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    writer.write_file_header(&FileHeader {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_type: elf::ET_EXEC,
        e_machine: elf::EM_X86_64,
        e_entry: 0,
        e_flags: 0,
    })?;
    debugging.iter().for_each(|(_, data)| writer.write(data));
    writer.write_null_symbol();
    (symbols.iter()).for_each(|symbol| writer.write_symbol(symbol));
    writer.write_strtab();
    writer.write_shstrtab();
    writer.write_null_section_header();
    (headers.iter()).for_each(|header| writer.write_section_header(header));
    writer.write_symtab_section_header(1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(bytes)
}

fn section_header(name: object::write::StringId, offset: u64, size: u64) -> SectionHeader {
    SectionHeader {
        name: Some(name),
        sh_type: elf::SHT_PROGBITS,
        sh_flags: 0,
        sh_addr: 0,
        sh_offset: offset,
        sh_size: size,
        sh_link: 0,
        sh_info: 0,
        sh_addralign: 1,
        sh_entsize: 0,
    }
}
