//! The zip archive in which a rank gets the user's modules, so that it needs no grant for them.
//!
//! `script` is the script's name, `folder/` has what is beside it, and `package-folders` counts the
//! folders of `--python-path`, which a packed program has as `packages/0/` and so on.

use std::{
    collections::{BTreeMap, HashSet},
    fs::{self, File},
    io::{Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use rawzip::ZipArchiveWriter;

use super::is_script;

pub(super) const RESOURCE: &str = "python-script";
const MOST_BYTES: u64 = 256 << 20;
const MOST_FILES: usize = 50_000;
/// A link that leads back up would otherwise never end.
const DEEPEST_FOLDER: usize = 32;

pub(super) struct Bundle {
    files: BTreeMap<String, Vec<u8>>,
    bytes: u64,
    /// The names that the script may import, itself or through other modules.
    words: HashSet<String>,
    /// The modules whose own words are not among those.
    unmentioned: Vec<String>,
}

/// A file or folder, with its name in the archive.
struct Entry {
    path: PathBuf,
    name: String,
}

impl Bundle {
    pub(super) fn new(package_folders: usize) -> Self {
        let count = package_folders.to_string().into_bytes();
        Self {
            files: BTreeMap::from([("package-folders".to_owned(), count)]),
            bytes: 0,
            words: HashSet::new(),
            unmentioned: Vec::new(),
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
        let text = self.read(&real)?;
        self.words.extend(importing_words(&text));
        self.files.insert(format!("folder/{file}"), text);
        self.add_modules(real.parent().unwrap_or(&real), granted)
    }

    /// Adds the modules of the working folder, for an interpreter that is given these `words`.
    pub(super) fn add_working_folder(
        &mut self,
        words: &[String],
        granted: &[PathBuf],
    ) -> Result<()> {
        self.files.insert("script".to_owned(), Vec::new());
        self.words
            .extend(words.iter().flat_map(|word| names_in(word)));
        let folder = Path::new(".").canonicalize();
        self.add_modules(&folder.context("cannot read the working folder")?, granted)
    }

    /// The folder may be a home with all that is in it, so a subfolder is searched only if it is a
    /// package or may be imported. What cannot be read, or is a link to something that ranks may
    /// not see, is left out.
    fn add_modules(&mut self, root: &Path, granted: &[PathBuf]) -> Result<()> {
        let is_allowed = |path: &Path| {
            let mut folders = granted.iter().map(PathBuf::as_path).chain([root]);
            folders.any(|folder| path.starts_with(folder))
        };
        let (mut unnamed, mut searched) = (Vec::new(), HashSet::new());
        let (path, name) = (root.to_owned(), "folder".to_owned());
        let mut next = Some(Entry { path, name });
        while let Some(folder) = next {
            let is_new = searched.insert(folder.path.clone());
            let entries = is_new.then(|| folder.entries().ok()).flatten();
            for Entry { path, name } in entries.unwrap_or_default() {
                let is_module = is_script(Path::new(&name));
                let path = Some(path).filter(|path| is_module || path.is_dir());
                match path.and_then(|path| path.canonicalize().ok()) {
                    Some(path) if !is_allowed(&path) => {}
                    Some(path) if path.is_dir() => unnamed.push(Entry { path, name }),
                    Some(path) if path.is_file() && File::open(&path).is_ok() => {
                        self.add_module(&path, name)?;
                    }
                    _ => {}
                }
            }
            self.follow_mentions();
            let place = unnamed.iter().position(|folder| self.may_import(folder));
            next = place.map(|place| unnamed.swap_remove(place));
        }
        Ok(())
    }

    fn may_import(&self, folder: &Entry) -> bool {
        let name = folder.name.rsplit('/').next().unwrap_or_default();
        self.words.contains(name) || folder.path.join("__init__.py").exists()
    }

    fn add_module(&mut self, path: &Path, name: String) -> Result<()> {
        if !self.files.contains_key(&name) {
            let text = self.read(path)?;
            self.files.insert(name.clone(), text);
            self.unmentioned.push(name);
        }
        Ok(())
    }

    /// Takes the words of each module that the words so far name.
    fn follow_mentions(&mut self) {
        let is_mentioned = |words: &HashSet<String>, module: &str| {
            let module = module
                .trim_end_matches("/__init__.py")
                .trim_end_matches(".py");
            words.contains(module.rsplit('/').next().unwrap_or(module))
        };
        while let Some(place) =
            (self.unmentioned.iter()).position(|module| is_mentioned(&self.words, module))
        {
            let module = self.unmentioned.swap_remove(place);
            self.words.extend(importing_words(&self.files[&module]));
        }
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
                    let contents = self.read(&path)?;
                    self.files.insert(name, contents);
                }
            }
        }
        Ok(())
    }

    fn read(&mut self, path: &Path) -> Result<Vec<u8>> {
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
        Ok(contents)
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
    fn entries(&self) -> Result<Vec<Self>> {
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

/// The names in those lines of a module that import, make a path or name a script.
fn importing_words(module: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(module);
    let matters = |line: &&str| {
        ["import", "path", "Path", ".py"]
            .iter()
            .any(|sign| line.contains(sign))
    };
    text.lines().filter(matters).flat_map(names_in).collect()
}

fn names_in(text: &str) -> impl Iterator<Item = String> {
    // A folder that a script puts on its path may have a dash in its name.
    let is_gap = |letter: char| !letter.is_alphanumeric() && !"_-".contains(letter);
    text.split(is_gap).map(str::to_owned)
}
