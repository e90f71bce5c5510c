//! Tells from the names in the folder of submissions whose each one is.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::{OsStr, OsString},
    fmt, fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use wasmpi_runtime::Escaped;

use super::submission::is_clutter;

pub(super) struct Student {
    pub(super) name: OsString,
    /// What they handed in, each with the name that they gave it.
    pub(super) entries: Vec<(PathBuf, OsString)>,
}

/// Bytes that are not UTF-8 are spelled out, so that no two names look alike.
impl fmt::Display for Student {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.as_bytes().utf8_chunks().try_for_each(|chunk| {
            write!(
                f,
                "{}{}",
                Escaped(chunk.valid()),
                chunk.invalid().escape_ascii()
            )
        })
    }
}

/// Everyone who has something in `folder`, by name. The teacher's own files may lie there too.
pub(super) fn students(folder: &Path, teacher_s: &[&PathBuf]) -> Result<Vec<Student>> {
    let listed = folder.canonicalize().and_then(fs::read_dir);
    let listed = listed.and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let listed = listed.with_context(|| format!("cannot read the folder {}", folder.display()))?;
    let teacher_s: Vec<_> = teacher_s.iter().flat_map(fs::canonicalize).collect();
    let mut paths: Vec<_> = listed.iter().map(fs::DirEntry::path).collect();
    paths.retain(|path| !is_clutter(&name_of(path).to_string_lossy()) && !teacher_s.contains(path));
    // `lab_2024_1001_ann.c` and `lab_2024_1002_bob.c` only look like one student's files from Canvas.
    let users = paths
        .iter()
        .filter_map(|path| Some(from_canvas(name_of(path))?.0));
    let is_from_canvas = BTreeSet::from_iter(users).len() > 1;
    let mut class = BTreeMap::<OsString, Vec<_>>::new();
    for path in &paths {
        let name = name_of(path);
        let (student, own_name) = match from_canvas(name).filter(|_| is_from_canvas) {
            Some(parts) => parts,
            None if path.is_dir() => (name, OsStr::new("")),
            None => (without_extension(name), name),
        };
        let entry = (path.clone(), own_name.to_owned());
        class.entry(student.to_owned()).or_default().push(entry);
    }
    ensure!(!class.is_empty(), "{} has no submission", folder.display());
    let student = |(name, mut entries): (_, Vec<_>)| {
        entries.sort();
        Student { name, entries }
    };
    Ok(class.into_iter().map(student).collect())
}

fn name_of(path: &Path) -> &OsStr {
    path.file_name().unwrap_or_default()
}

fn without_extension(name: &OsStr) -> &OsStr {
    let stem = Path::new(Path::new(name).file_stem().unwrap_or(name));
    let inner = stem.extension().unwrap_or_default().to_ascii_lowercase();
    match ["tar", "c", "cpp"].iter().any(|known| inner == *known) {
        true => stem.file_stem().unwrap_or(name),
        false => stem.as_os_str(),
    }
}

/// Canvas calls each file `STUDENT_[LATE_]USER_FILE_NAME`, where `USER` and `FILE` are numbers.
/// Gives all up to `USER`, and `NAME`.
fn from_canvas(name: &OsStr) -> Option<(&OsStr, &OsStr)> {
    let parts: Vec<_> = name.as_bytes().split(|&byte| byte == b'_').collect();
    let is_number = |part: &[u8]| part.len() > 3 && part.iter().all(u8::is_ascii_digit);
    let user = 1 + usize::from(*parts.get(1)? == b"LATE");
    let length = |count| {
        parts[..count]
            .iter()
            .map(|part| part.len() + 1)
            .sum::<usize>()
    };
    let [first, second, _, ..] = parts.get(user..)? else {
        return None;
    };
    (is_number(first) && is_number(second)).then(|| {
        let bytes = name.as_bytes();
        let (student, own_name) = (&bytes[..length(user + 1) - 1], &bytes[length(user + 2)..]);
        (OsStr::from_bytes(student), OsStr::from_bytes(own_name))
    })
}
