//! The zip archive in which a rank gets the user's modules, so that it needs no grant for them.
//!
//! `script` is the script's name, `folder/` has what is beside it, and `package-folders` counts the
//! folders of `--python-path`, which a packed program has as `packages/0/` and so on.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use rawzip::ZipArchiveWriter;

use super::neighbours::{Search, imported_names, names_in};

pub(super) const RESOURCE: &str = "python-script";
const MOST_BYTES: u64 = 256 << 20;
const MOST_FILES: usize = 50_000;
/// A link that leads back up would otherwise never end.
const DEEPEST_FOLDER: usize = 32;

pub(super) struct Bundle {
    files: BTreeMap<String, Vec<u8>>,
    bytes: u64,
}

/// A file or folder, with its name in the archive.
pub(super) struct Entry {
    pub(super) path: PathBuf,
    pub(super) name: String,
}

impl Bundle {
    pub(super) fn new(package_folders: usize) -> Self {
        let count = package_folders.to_string().into_bytes();
        Self {
            files: BTreeMap::from([("package-folders".to_owned(), count)]),
            bytes: 0,
        }
    }

    /// Adds the script at `path`, which ranks call `name`, and the modules of its folder.
    pub(super) fn add_script(
        &mut self,
        path: &Path,
        name: &str,
        granted: &[PathBuf],
    ) -> Result<()> {
        let real = path.canonicalize();
        let real = real.with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(real.is_file(), "{} is not a file", path.display());
        self.files.insert("script".to_owned(), name.into());
        let file = name.rsplit('/').next().unwrap_or(name);
        let file = format!("folder/{file}");
        self.add_file(&real, &file)?;
        let names = imported_names(self.file(&file));
        Search::new(self, real.parent().unwrap_or(&real), granted).run(names)
    }

    /// Adds the modules of the working folder, for an interpreter that is given these `words`.
    pub(super) fn add_working_folder(
        &mut self,
        words: &[String],
        granted: &[PathBuf],
    ) -> Result<()> {
        self.files.insert("script".to_owned(), Vec::new());
        let root = Path::new(".").canonicalize();
        let root = root.context("cannot read the working folder")?;
        Search::new(self, &root, granted).run(words.iter().flat_map(|word| names_in(word)))
    }

    pub(super) fn file(&self, name: &str) -> &[u8] {
        self.files.get(name).map_or(&[], Vec::as_slice)
    }

    /// Adds all of a folder of `--python-path`.
    pub(super) fn add_packages(&mut self, number: usize, folder: &Path) -> Result<()> {
        let (path, name) = (folder.to_owned(), format!("packages/{number}"));
        let mut folders = vec![Entry { path, name }];
        while let Some(folder) = folders.pop() {
            let depth = folder.name.matches('/').count();
            ensure!(
                depth <= DEEPEST_FOLDER,
                "{} is too deep",
                folder.path.display()
            );
            for Entry { path, name } in folder.entries()? {
                if path.is_dir() {
                    folders
                        .extend((!name.ends_with("/__pycache__")).then_some(Entry { path, name }));
                } else if name.ends_with(".so") || name.ends_with(".pyd") {
                    // Its name lets the guest say why it cannot be imported.
                    self.files.insert(name, Vec::new());
                } else if path.is_file() {
                    self.add_file(&path, &name)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn add_file(&mut self, path: &Path, name: &str) -> Result<()> {
        if self.files.contains_key(name) {
            return Ok(());
        }
        let mut contents = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut contents))
            .with_context(|| format!("cannot read {}", path.display()))?;
        self.bytes += contents.len() as u64;
        ensure!(
            self.bytes <= MOST_BYTES && self.files.len() < MOST_FILES,
            "with {}, the program has more than {MOST_FILES} files or {} MiB\n\
             help: keep the script in a folder with only what it imports",
            path.display(),
            MOST_BYTES >> 20
        );
        self.files.insert(name.to_owned(), contents);
        Ok(())
    }

    pub(super) fn finish(self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut archive = ZipArchiveWriter::new(&mut bytes);
        for (name, contents) in &self.files {
            let (mut entry, settings) = archive.new_file(name.as_str()).start()?;
            let mut writer = settings.wrap(&mut entry);
            writer.write_all(contents)?;
            let (_, written) = writer.finish()?;
            entry.finish(written)?;
        }
        archive.finish()?;
        Ok(bytes)
    }
}

impl Entry {
    /// What is in this folder, but for hidden names and those that Python could not spell.
    pub(super) fn entries(&self) -> Result<Vec<Self>> {
        let listing = fs::read_dir(&self.path);
        let listing = listing.with_context(|| format!("cannot read {}", self.path.display()))?;
        let entry = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            (!name.starts_with('.') && !name.contains('\\')).then(|| Self {
                path: entry.path(),
                name: format!("{}/{name}", self.name),
            })
        };
        Ok(listing.flatten().filter_map(entry).collect())
    }
}
