//! Reads a `.wasm` file. Much of a core module is DWARF, an image or resources, which are left
//! in the file until they are needed.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use object::{Object, ObjectSection, ReadCache};
use wasmparser::{BinaryReader, Parser};

use super::LoadError;
use super::resources::RESOURCE_SECTION;
use crate::memory::IMAGE_SECTION;

/// Where a native program from `wasmpi cc` has its module.
pub const MODULE_SECTION: &str = ".wasm";
/// The largest file, and the most sections that are looked at one by one.
pub(super) const LARGEST_FILE: u64 = 512 << 20;
const MOST_SECTIONS: usize = 1000;
const HEADER: u64 = 8;
const CUSTOM_SECTION: u8 = 0;
/// Enough for a section's id and size, and the name of any section that is left in the file.
const SECTION_HEADER: u64 = 128;

pub(super) struct WasmFile {
    pub(super) file: File,
    /// A component, or a core module without the sections below.
    pub(super) binary: Vec<u8>,
    /// Where in the file a core module's DWARF, image and resources are, by their sections' names.
    pub(super) unread: Vec<(String, Range<u64>)>,
}

impl WasmFile {
    pub(super) fn read(path: &Path) -> Result<Self, LoadError> {
        // Opening a pipe could block for ever.
        if !path.metadata()?.is_file() {
            return Err(LoadError::NotAFile);
        }
        Self::of(File::open(path)?)
    }

    pub(super) fn of(file: File) -> Result<Self, LoadError> {
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(LoadError::NotAFile);
        }
        let mut this = Self {
            file,
            binary: Vec::new(),
            unread: Vec::new(),
        };
        let whole = 0..metadata.len();
        let Range { start, end: len } = wrapped(&this.file, whole.end).unwrap_or(whole);
        append(&this.file, start..len.min(start + HEADER), &mut this.binary)?;
        let is_module = Parser::is_core_wasm(&this.binary);
        if !is_module && !Parser::is_component(&this.binary) {
            return Err(LoadError::NotWasm(guess(&this.binary)));
        }
        if len > LARGEST_FILE {
            return Err(LoadError::TooLarge(len));
        }
        let (mut unread, mut position) = (start + HEADER, start + HEADER);
        for _ in 0..if is_module { MOST_SECTIONS } else { 0 } {
            let mut header = Vec::new();
            append(
                &this.file,
                position..len.min(position + SECTION_HEADER),
                &mut header,
            )?;
            // The validator says what is wrong with a section that makes no sense.
            let Some(section) =
                Section::parse(&header, position).filter(|section| section.end <= len)
            else {
                break;
            };
            if let Some((name, start)) = section.unread {
                append(&this.file, unread..position, &mut this.binary)?;
                this.unread.push((name, start..section.end));
                unread = section.end;
            }
            position = section.end;
        }
        append(&this.file, unread..len, &mut this.binary)?;
        Ok(this)
    }

    pub(super) fn image(&self) -> Option<Range<u64>> {
        self.section(|name| name == IMAGE_SECTION)
    }

    pub(super) fn resource(&self, name: &str) -> Option<Range<u64>> {
        self.section(|section| section.strip_prefix(RESOURCE_SECTION) == Some(name))
    }

    fn section(&self, is_wanted: impl Fn(&str) -> bool) -> Option<Range<u64>> {
        let (_, range) = self.unread.iter().find(|(name, _)| is_wanted(name))?;
        Some(range.clone())
    }
}

/// Where the module is, if this is a native program that wraps one. Nothing else of it is used.
fn wrapped(file: &File, len: u64) -> Option<Range<u64>> {
    let contents = ReadCache::new(Some(file).filter(|_| len <= LARGEST_FILE)?);
    let program = object::File::parse(&contents).ok()?;
    let (start, size) = program.section_by_name(MODULE_SECTION)?.file_range()?;
    Some(start..start.checked_add(size).filter(|&end| end <= len)?)
}

struct Section {
    end: u64,
    /// If it is left in the file: its name, and where its data starts.
    unread: Option<(String, u64)>,
}

impl Section {
    fn parse(header: &[u8], position: u64) -> Option<Self> {
        let mut reader = BinaryReader::new(header, position as usize);
        let id = reader.read_u8().ok()?;
        let size = reader.read_var_u32().ok()?;
        let end = reader.original_position() as u64 + u64::from(size);
        let name = reader
            .read_string()
            .ok()
            .filter(|name| id == CUSTOM_SECTION && is_left_unread(name));
        let start = reader.original_position() as u64;
        Some(Self {
            end,
            unread: name
                .filter(|_| start <= end)
                .map(|name| (name.to_owned(), start)),
        })
    }
}

fn is_left_unread(name: &str) -> bool {
    name.starts_with(".debug_") || name.starts_with(RESOURCE_SECTION) || name == IMAGE_SECTION
}

pub(super) fn append(file: &File, range: Range<u64>, bytes: &mut Vec<u8>) -> std::io::Result<()> {
    let old_len = bytes.len();
    bytes.resize(old_len + (range.end - range.start) as usize, 0);
    file.read_exact_at(&mut bytes[old_len..], range.start)
}

fn guess(start: &[u8]) -> &'static str {
    match start {
        [] => "it is empty",
        [0x7f, b'E', b'L', b'F', ..] => "it is a native program; build it with `wasmpi cc`",
        [0, b'a', b's', b'm', ..] => "it is cut short, or of an unknown version",
        _ => "build one with `wasmpi cc prog.c -o prog.wasm`",
    }
}
