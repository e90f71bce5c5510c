//! Files of text that people write.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, Result, ensure};

/// Far more than a list of every host of the largest machine.
const MOST_BYTES: u64 = 64 << 20;

pub(crate) fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        bytes.len() as u64 <= MOST_BYTES,
        "{} is longer than {} MiB",
        path.display(),
        MOST_BYTES >> 20
    );
    Ok(decode(&bytes))
}

/// UTF-8, or whatever a byte order mark says.
pub(crate) fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// The file, line and column of a byte of its `text`.
pub(crate) fn place(path: &Path, text: &str, offset: usize) -> String {
    let before = &text[..text.floor_char_boundary(offset)];
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    let line = before.matches('\n').count() + 1;
    format!("{}:{line}:{column}", path.display())
}
