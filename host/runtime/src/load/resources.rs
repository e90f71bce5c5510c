//! Named bytes that go with a program. They are no part of its code, so one compilation serves
//! whatever they are, and a rank reads only those that it needs.

use std::io;
use std::sync::Arc;

use super::file::{WasmFile, append};

/// What the name of a custom section starts with, if it holds a resource.
pub const RESOURCE_SECTION: &str = "wasmpi:resource:";
/// The resource that lists, one a line, other names by which ranks may spawn the program. A `*`
/// at the start of one stands for any text.
pub const COMMANDS_RESOURCE: &str = "commands";
const LONGEST_COMMANDS: u64 = 4096;

pub(crate) struct Resources {
    pub(super) file: Arc<WasmFile>,
    /// Those of the command line, which come before the file's.
    pub(super) given: Vec<(String, Arc<[u8]>)>,
}

impl Resources {
    fn given(&self, name: &str) -> Option<&[u8]> {
        let (_, bytes) = self.given.iter().find(|(given, _)| given == name)?;
        Some(bytes)
    }

    /// One that is not there is empty.
    pub(crate) fn size(&self, name: &str) -> u64 {
        match self.given(name) {
            Some(bytes) => bytes.len() as u64,
            None => (self.file.resource(name)).map_or(0, |range| range.end - range.start),
        }
    }

    /// The part of this range that the resource has.
    pub(crate) fn read(&self, name: &str, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let end = offset.saturating_add(length).min(self.size(name));
        let start = offset.min(end);
        let mut bytes = Vec::new();
        if let Some(given) = self.given(name) {
            bytes.extend(&given[start as usize..end as usize]);
        } else if let Some(whole) = self.file.resource(name) {
            let range = whole.start + start..whole.start + end;
            append(&self.file.file, range, &mut bytes)?;
        }
        Ok(bytes)
    }

    pub(crate) fn has_command(&self, name: &str) -> bool {
        let commands = self.read(COMMANDS_RESOURCE, 0, LONGEST_COMMANDS);
        let commands = commands.unwrap_or_default();
        let matches = |command: &str| match command.strip_prefix('*') {
            Some(end) => name.ends_with(end),
            None => name == command,
        };
        String::from_utf8_lossy(&commands).lines().any(matches)
    }
}
