//! Finds the modules in and below a script's folder. That may be a home with all that is in it, so
//! a subfolder is searched only if it is a package, or if the script may import from it.

use std::{
    collections::{HashMap, HashSet},
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::{
    bundle::{Bundle, Entry},
    is_script,
};

pub(super) struct Search<'a> {
    bundle: &'a mut Bundle,
    root: &'a Path,
    granted: &'a [PathBuf],
}

enum Step {
    Search(Entry),
    /// Take the names in this module of the bundle.
    Follow(String),
    /// The script may import this name, itself or through other modules.
    Mention(String),
}

impl<'a> Search<'a> {
    /// `root` and `granted` have no link on the way.
    pub(super) fn new(bundle: &'a mut Bundle, root: &'a Path, granted: &'a [PathBuf]) -> Self {
        Self {
            bundle,
            root,
            granted,
        }
    }

    /// Adds the modules to the bundle, for a script that has these `names`.
    pub(super) fn run(self, names: impl IntoIterator<Item = String>) -> Result<()> {
        let (path, name) = (self.root.to_owned(), "folder".to_owned());
        let mut steps = vec![Step::Search(Entry { path, name })];
        steps.extend(names.into_iter().map(Step::Mention));
        let (mut mentioned, mut searched) = (HashSet::new(), HashSet::new());
        let mut awaiting_mention = HashMap::<String, Vec<Step>>::new();
        while let Some(step) = steps.pop() {
            let folder = match step {
                Step::Search(folder) if searched.insert(folder.path.clone()) => folder,
                Step::Search(_) => continue,
                Step::Follow(module) => {
                    steps.extend(
                        imported_names(self.bundle.file(&module))
                            .into_iter()
                            .map(Step::Mention),
                    );
                    continue;
                }
                Step::Mention(name) => {
                    steps.extend(awaiting_mention.remove(&name).into_iter().flatten());
                    mentioned.insert(name);
                    continue;
                }
            };
            for entry in folder.entries().unwrap_or_default() {
                let Some(entry) = self.resolved(entry) else {
                    continue;
                };
                let name = importable_name(&entry.name).to_owned();
                let is_package = entry.path.join("__init__.py").exists();
                let step = match entry.path.is_dir() {
                    true => Step::Search(entry),
                    false => {
                        self.bundle.add_file(&entry.path, &entry.name)?;
                        Step::Follow(entry.name)
                    }
                };
                match is_package || mentioned.contains(&name) {
                    true => steps.push(step),
                    false => awaiting_mention.entry(name).or_default().push(step),
                }
            }
        }
        Ok(())
    }

    /// A folder or a readable module, unless it is a link to something that ranks may not see.
    fn resolved(&self, Entry { path, name }: Entry) -> Option<Entry> {
        let is_folder = path.is_dir();
        let path = (is_folder || is_script(&path))
            .then(|| path.canonicalize())?
            .ok()?;
        let is_own = path.starts_with(self.root) && (is_folder || is_script(&path));
        let is_allowed = is_own || self.granted.iter().any(|grant| path.starts_with(grant));
        let is_usable = || is_folder || path.is_file() && File::open(&path).is_ok();
        (is_allowed && is_usable()).then_some(Entry { path, name })
    }
}

/// `b`, for `a/b`, `a/b.py` and `a/b/__init__.py`.
fn importable_name(path: &str) -> &str {
    let path = path
        .trim_end_matches("/__init__.py")
        .trim_end_matches(".py");
    path.rsplit('/').next().unwrap_or(path)
}

/// The names in those lines of a module that import, make a path or name a script.
pub(super) fn imported_names(module: &[u8]) -> HashSet<String> {
    let text = String::from_utf8_lossy(module);
    let signs = ["import", "path", "Path", ".py"];
    let matters = |line: &&str| signs.iter().any(|sign| line.contains(sign));
    text.lines().filter(matters).flat_map(names_in).collect()
}

pub(super) fn names_in(text: &str) -> impl Iterator<Item = String> {
    // A folder that a script puts on its path may have a dash in its name.
    let is_gap = |letter: char| !letter.is_alphanumeric() && !"_-".contains(letter);
    text.split(is_gap).map(str::to_owned)
}
