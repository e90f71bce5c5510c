//! Reads the source code out of what a student handed in: files, folders and archives.
//!
//! Nothing is unpacked to disk under a name that an archive chose, and no link is followed.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use flate2::read::{DeflateDecoder, MultiGzDecoder};
use rawzip::{CompressionMethod, ZipArchive};

use super::{Rejection, rejection};
use crate::text;

const MOST_ENTRIES: u64 = 50_000;
/// Of all that is read or inflated.
const MOST_BYTES: u64 = 256 << 20;
const MOST_SOURCES: usize = 1000;
const LONGEST_SOURCE: u64 = 4 << 20;
const MOST_NESTED_ARCHIVES: u32 = 3;

/// What a file is, by its name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    C,
    Cxx,
    /// `.C`, which is C++ on Linux and C on Windows.
    COrCxx,
    Header,
    Fortran,
    Python,
    OtherLanguage(&'static str),
    /// Kept only if it is a program that was saved as `.txt`, or with no extension.
    Text,
    Zip,
    Tar,
    CompressedTar,
    OtherArchive,
    Other,
}

impl Kind {
    fn of(path: &Path) -> Self {
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        match &*extension.to_lowercase() {
            _ if extension == "C" => Self::COrCxx,
            "c" => Self::C,
            "cpp" | "cc" | "cxx" | "c++" => Self::Cxx,
            "h" | "hh" | "hpp" | "hxx" | "h++" | "inc" | "inl" | "ipp" | "tpp" | "def" | "fh"
            | "fi" | "cmn" => Self::Header,
            "f" | "for" | "f77" | "f90" | "f95" | "f03" | "f08" => Self::Fortran,
            "py" => Self::Python,
            "ipynb" => Self::OtherLanguage("a notebook"),
            "rs" => Self::OtherLanguage("Rust"),
            "java" => Self::OtherLanguage("Java"),
            "" | "txt" => Self::Text,
            "zip" => Self::Zip,
            "tar" => Self::Tar,
            "gz" | "tgz" => Self::CompressedTar,
            "rar" | "7z" | "bz2" | "xz" | "zst" => Self::OtherArchive,
            _ => Self::Other,
        }
    }
}

/// What editors, archivers and build systems leave behind.
pub(super) fn is_clutter(name: &str) -> bool {
    let known = ["__MACOSX", "CMakeFiles", "Thumbs.db", "desktop.ini"];
    name.starts_with('.') || known.contains(&name)
}

/// Source files by their paths, which are relative, UTF-8 and never lead upwards.
#[derive(Default)]
pub(super) struct Submission {
    pub(super) files: BTreeMap<PathBuf, (Kind, Vec<u8>)>,
}

impl Submission {
    /// What is left out for a reason that the student may not expect goes into `notes`.
    pub(super) fn of_student(
        entries: &[(PathBuf, OsString)],
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let mut reader = Reader::default();
        for (path, name) in entries {
            reader.visit(path, &inside(Path::new(""), name.as_encoded_bytes()))?;
        }
        let has_trouble = !reader.troubles.is_empty();
        reader.troubles.truncate(5);
        notes.extend(reader.troubles);
        match reader.found.files.is_empty() && has_trouble {
            true => Err(rejection("unreadable", "no source file could be read")),
            false => Ok(reader.found),
        }
    }

    /// A C program may come with scripts, as for its plots.
    pub(super) fn is_python(&self) -> bool {
        let has = |kinds: &[Kind]| self.files.values().any(|(kind, _)| kinds.contains(kind));
        has(&[Kind::Python]) && !has(&[Kind::C, Kind::Cxx, Kind::COrCxx, Kind::Fortran])
    }

    /// Unlike a student's, these may be links, and must all be readable.
    pub(super) fn of_teacher(paths: &[PathBuf]) -> Result<Self> {
        let mut reader = Reader::default();
        for path in paths {
            let real = path.canonicalize();
            let real = real.with_context(|| format!("cannot read {}", path.display()))?;
            let name = path
                .file_name()
                .filter(|_| real.is_file())
                .unwrap_or_default();
            reader.visit(&real, &inside(Path::new(""), name.as_encoded_bytes()))?;
        }
        ensure!(reader.troubles.is_empty(), reader.troubles.join("; "));
        Ok(reader.found)
    }
}

/// Where a file that is called `name` belongs below `folder`.
fn inside(folder: &Path, name: &[u8]) -> PathBuf {
    let name = String::from_utf8_lossy(name).replace(char::is_control, "_");
    let parts = name.split(['/', '\\']);
    folder.join(PathBuf::from_iter(
        parts.filter(|part| !["", ".", ".."].contains(part)),
    ))
}

#[derive(Default)]
struct Reader {
    found: Submission,
    troubles: Vec<String>,
    entries: u64,
    bytes: u64,
    open_archives: u32,
}

impl Reader {
    fn visit(&mut self, path: &Path, name: &Path) -> Result<()> {
        self.count_entry()?;
        let mut visit = || {
            let facts = path.symlink_metadata()?;
            if facts.is_dir() {
                let listed = fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
                let mut names: Vec<_> = listed.iter().map(fs::DirEntry::file_name).collect();
                names.retain(|name| !is_clutter(&name.to_string_lossy()));
                names.sort();
                return names.iter().try_for_each(|own| {
                    self.visit(&path.join(own), &inside(name, own.as_encoded_bytes()))
                });
            }
            ensure!(facts.is_file(), "it is a link or a device");
            self.take(name, facts.len(), &mut File::open(path)?)
        };
        let outcome = visit();
        let is_top = name.as_os_str().is_empty();
        self.note(
            if is_top {
                Path::new("the folder")
            } else {
                name
            },
            outcome,
        )
    }

    /// One file that cannot be read does not spoil the rest.
    fn note(&mut self, name: &Path, outcome: Result<()>) -> Result<()> {
        match outcome {
            Err(error) if !error.is::<Rejection>() => {
                let name = name.display();
                self.troubles.push(format!("left out {name}: {error:#}"));
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn count_entry(&mut self) -> Result<()> {
        self.entries += 1;
        match self.entries > MOST_ENTRIES || self.found.files.len() > MOST_SOURCES {
            true => Err(too_large()),
            false => Ok(()),
        }
    }

    fn read(&mut self, contents: &mut dyn Read) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = (contents.take(MOST_BYTES + 1 - self.bytes)).read_to_end(&mut bytes);
        self.bytes += bytes.len() as u64;
        if self.bytes > MOST_BYTES {
            return Err(too_large());
        }
        read?;
        Ok(bytes)
    }

    /// Takes a file that claims to have `length` bytes, if it is or may hold source code.
    fn take(&mut self, name: &Path, length: u64, contents: &mut dyn Read) -> Result<()> {
        if name.iter().any(|part| is_clutter(&part.to_string_lossy())) {
            return Ok(());
        }
        let (kind, bytes) = match Kind::of(name) {
            Kind::Other => return Ok(()),
            Kind::Text if length > LONGEST_SOURCE => return Ok(()),
            Kind::OtherArchive => bail!("only zip, tar and tar.gz archives are opened"),
            kind @ (Kind::Zip | Kind::Tar | Kind::CompressedTar) => {
                ensure!(
                    self.open_archives < MOST_NESTED_ARCHIVES,
                    "it lies in {MOST_NESTED_ARCHIVES} other archives"
                );
                self.open_archives += 1;
                let outcome = self.open(kind, name.parent().unwrap_or(name), contents);
                self.open_archives -= 1;
                return outcome;
            }
            kind @ Kind::OtherLanguage(_) => (kind, Vec::new()),
            kind => (kind, self.read(&mut contents.take(LONGEST_SOURCE + 1))?),
        };
        ensure!(
            bytes.len() as u64 <= LONGEST_SOURCE,
            "it is longer than {} MiB",
            LONGEST_SOURCE >> 20
        );
        // The compiler reads no UTF-16, but takes the bytes of any other text as they are.
        let text = text::decode(&bytes);
        let is_program = || text.contains("mpi.h") && text.contains("main") && !text.contains('\0');
        if kind != Kind::Text || is_program() {
            let is_marked = encoding_rs::Encoding::for_bom(&bytes).is_some();
            self.keep(name, kind, if is_marked { text.into() } else { bytes });
        }
        Ok(())
    }

    /// Two archives, or a folder and an archive, may each have a file of one name.
    fn keep(&mut self, name: &Path, kind: Kind, bytes: Vec<u8>) {
        let files = &mut self.found.files;
        let other_places = (2..).map(|copy| Path::new(&format!("version {copy}")).join(name));
        let mut places = [name.to_owned()].into_iter().chain(other_places);
        let is_free = |place: &PathBuf| files.get(place).is_none_or(|(_, kept)| *kept == bytes);
        files.extend(places.find(is_free).map(|place| (place, (kind, bytes))));
    }

    fn open(&mut self, kind: Kind, folder: &Path, contents: &mut dyn Read) -> Result<()> {
        let bytes = match kind {
            Kind::CompressedTar => self.read(&mut MultiGzDecoder::new(contents))?,
            _ => self.read(contents)?,
        };
        match kind {
            Kind::Zip => self.open_zip(folder, &bytes),
            _ => self.open_tar(folder, &bytes),
        }
    }

    fn open_zip(&mut self, folder: &Path, bytes: &[u8]) -> Result<()> {
        let archive = ZipArchive::from_slice(bytes)
            .ok()
            .context("it is not a whole zip file")?;
        let mut entries = archive.entries();
        while let Some(entry) = entries.next_entry()? {
            self.count_entry()?;
            if entry.is_dir() {
                continue;
            }
            let name = inside(folder, entry.file_path().as_bytes());
            let mut take = || {
                ensure!(!entry.mode().is_symlink(), "it is a link");
                ensure!(!entry.flags().is_encrypted(), "it needs a password");
                let stored = archive.get_entry(entry.wayfinder())?;
                let contents: Box<dyn Read> = match entry.compression_method() {
                    CompressionMethod::STORE => Box::new(stored.data()),
                    CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(stored.data())),
                    _ => bail!("only zip's usual compression is known"),
                };
                let length = entry.uncompressed_size_hint();
                self.take(&name, length, &mut stored.verifying_reader(contents))
            };
            let outcome = take();
            self.note(&name, outcome)?;
        }
        Ok(())
    }

    fn open_tar(&mut self, folder: &Path, bytes: &[u8]) -> Result<()> {
        for entry in tar::Archive::new(bytes).entries()? {
            self.count_entry()?;
            let mut entry = entry.ok().context("it is not a whole tar file")?;
            let name = inside(folder, &entry.path_bytes());
            let outcome = match entry.header().entry_type() {
                kind if kind.is_file() => self.take(&name, entry.size(), &mut entry),
                kind if kind.is_symlink() => Err(anyhow::anyhow!("it is a link")),
                _ => Ok(()),
            };
            self.note(&name, outcome)?;
        }
        Ok(())
    }
}

fn too_large() -> anyhow::Error {
    let reason = format!(
        "it has more than {MOST_ENTRIES} files, {MOST_SOURCES} source files or {} MiB",
        MOST_BYTES >> 20
    );
    rejection("too-large", reason)
}
