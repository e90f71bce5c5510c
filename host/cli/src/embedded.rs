//! Folders of files that the binary carries.

use std::{fs, io, path::Path};

use include_dir::{Dir, DirEntry, File};

/// Every file in `folder` and below it.
pub(crate) fn files(folder: &'static Dir<'static>) -> Vec<&'static File<'static>> {
    let files_of = |entry: &'static DirEntry<'static>| match entry {
        DirEntry::Dir(folder) => files(folder),
        DirEntry::File(file) => vec![file],
    };
    folder.entries().iter().flat_map(files_of).collect()
}

/// Writes a file, and the folders that lead to it.
pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    fs::write(path, contents)
}
