//! Finds the sources of the program among a submission's files.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    rc::Rc,
};

use anyhow::Result;

use super::{
    assignment::Assignment,
    rejection,
    submission::{Kind, Submission},
};

/// Words in a path that mark a program as not the one to grade.
const SIDE_WORDS: [&str; 8] = [
    "old", "bak", "backup", "copy", "test", "tests", "serial", "draft",
];

#[derive(Clone)]
pub(super) struct Source {
    pub(super) path: PathBuf,
    pub(super) kind: Kind,
    /// Without comments.
    code: Rc<str>,
}

/// The sets of files that may make up the program, the likeliest first. Adds the teacher's files to
/// `submission`, and a choice among several programs to `notes`.
pub(super) fn choose(
    submission: &mut Submission,
    assignment: &Assignment,
    notes: &mut Vec<String>,
) -> Result<Vec<Vec<Source>>> {
    require_compiled(submission)?;
    let provided = add_provided(submission, &assignment.provided);
    let all = sources(submission);
    let (mains, others): (Vec<_>, Vec<_>) = all.iter().partition(|source| source.has_main());
    if mains.is_empty() {
        // A macro or a header may have it, and otherwise the linker says so.
        return Ok(vec![all]);
    }
    let main = choose_main(mains, &provided, assignment, notes)?;
    let with = |is_wanted: &dyn Fn(&Source) -> bool| {
        let others = others.iter().copied();
        let others = others.filter(|other| is_wanted(other) || provided.contains(&other.path));
        Vec::from_iter([main].into_iter().chain(others).cloned())
    };
    // Other folders may hold unrelated or earlier work, and so may the program's own.
    let is_beside = |other: &Source| other.path.parent() == main.path.parent();
    let mut choices = vec![with(&|_| true), with(&is_beside), with(&|_| false)];
    choices.dedup_by_key(|choice| choice.len());
    Ok(choices)
}

/// The script to run of a Python submission, as [`choose`] finds a C program.
pub(super) fn choose_script(
    submission: &mut Submission,
    assignment: &Assignment,
    notes: &mut Vec<String>,
) -> Result<PathBuf> {
    let is_script = |(kind, _): &(Kind, Vec<u8>)| *kind == Kind::Python;
    if !submission.files.values().any(is_script) {
        return Err(match submission.files.keys().next() {
            Some(path) => rejection(
                "other-language",
                format!("{} is not a Python script", path.display()),
            ),
            None => rejection("no-source", "there is no Python file"),
        });
    }
    let provided = add_provided(submission, &assignment.provided);
    let mut seen = BTreeSet::new();
    let mut files = Vec::from_iter(submission.files.iter().filter(|(_, file)| is_script(file)));
    // Of the copies of a teacher's file, one in a subfolder is the one among the student's files.
    files.sort_by_key(|(path, _)| (!provided.contains(*path), usize::MAX - path.iter().count()));
    files.retain(|(_, (_, bytes))| seen.insert(bytes));
    let all = Vec::from_iter(files.into_iter().map(|(path, (kind, bytes))| Source {
        path: path.clone(),
        kind: *kind,
        code: String::from_utf8_lossy(bytes).into(),
    }));
    let imported: BTreeSet<_> = all.iter().flat_map(Source::imported_names).collect();
    let is_program = |source: &&Source| {
        let name = source
            .path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        name != "__init__" && !imported.contains(&*name)
    };
    let mut programs = Vec::from_iter(all.iter().filter(is_program));
    if programs.is_empty() {
        programs.extend(&all);
    }
    Ok(choose_main(programs, &provided, assignment, notes)?
        .path
        .clone())
}

fn require_compiled(submission: &Submission) -> Result<()> {
    let mut language = None;
    for (path, (kind, _)) in &submission.files {
        match kind {
            Kind::Header => {}
            Kind::Python => language = Some((path.display(), "Python")),
            Kind::OtherLanguage(name) => language = Some((path.display(), *name)),
            _ => return Ok(()),
        }
    }
    Err(match language {
        Some((path, name)) => rejection(
            "other-language",
            format!("{path} is {name}, and only C, C++ and Fortran can be graded"),
        ),
        None => rejection("no-source", "there is no C, C++ or Fortran file"),
    })
}

/// Replaces the student's copies of the teacher's files, or adds them. Returns where they are.
fn add_provided(submission: &mut Submission, provided: &Submission) -> BTreeSet<PathBuf> {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_ascii_lowercase();
    let mut places = BTreeSet::new();
    for (path, file) in &provided.files {
        let copies = submission
            .files
            .keys()
            .filter(|own| name(own) == name(path));
        for place in Vec::from_iter(copies.chain([path]).cloned()) {
            submission.files.insert(place.clone(), file.clone());
            places.insert(place);
        }
    }
    places
}

/// The files that could be compiled, but for second copies and those that another includes.
fn sources(submission: &Submission) -> Vec<Source> {
    let mut files: Vec<_> = submission.files.iter().collect();
    files.retain(|(_, (kind, _))| {
        matches!(
            kind,
            Kind::C | Kind::Cxx | Kind::COrCxx | Kind::Fortran | Kind::Text
        )
    });
    files.sort_by_key(|(path, (kind, _))| (*kind == Kind::Text, path.iter().count()));
    let mut seen = BTreeSet::new();
    files.retain(|(_, (_, bytes))| seen.insert(bytes));
    let mut sources = Vec::from_iter(files.into_iter().map(|(path, (kind, bytes))| Source {
        path: path.clone(),
        kind: *kind,
        code: without_comments(&String::from_utf8_lossy(bytes)).into(),
    }));
    let lines = sources.iter().flat_map(|source| source.code.lines());
    let included: BTreeSet<_> = lines
        .filter(|line| {
            line.trim_start_matches([' ', '\t', '#'])
                .to_lowercase()
                .starts_with("include")
        })
        .filter_map(|line| {
            Some(
                Path::new(line.split(['"', '\'']).nth(1)?)
                    .file_name()?
                    .to_owned(),
            )
        })
        .collect();
    let is_own = |source: &Source| !included.contains(source.path.file_name().unwrap_or_default());
    if sources.iter().any(is_own) {
        sources.retain(is_own);
    }
    sources
}

fn without_comments(mut text: &str) -> String {
    let mut code = String::new();
    while let Some(start) = text.find(['/', '"']) {
        let (before, rest) = text.split_at(start);
        let after = |end: &str| {
            rest[2..]
                .find(end)
                .map_or(rest.len(), |at| at + 2 + end.len())
        };
        let (length, kept) = match rest.as_bytes() {
            [b'/', b'/', ..] => (after("\n"), "\n"),
            [b'/', b'*', ..] => (after("*/"), " "),
            [b'/', ..] => (1, "/"),
            _ => {
                let length = rest[1..].find(['"', '\n']).map_or(rest.len(), |at| at + 2);
                (length, &rest[..length])
            }
        };
        code.extend([before, kept]);
        text = &rest[length..];
    }
    code + text
}

impl Source {
    pub(super) fn looks_like_cxx(&self) -> bool {
        self.code.contains("std::") || self.code.contains("namespace")
    }

    /// The words of a script's import statements, but for its own name.
    fn imported_names(&self) -> impl Iterator<Item = &str> {
        let lines = self.code.lines().map(str::trim_start);
        let imports = lines.filter(|line| line.starts_with("import ") || line.starts_with("from "));
        let words = imports
            .flat_map(|line| line.split(|letter: char| !letter.is_alphanumeric() && letter != '_'));
        words.filter(|word| self.path.file_stem().is_none_or(|own| own != *word))
    }

    fn has_main(&self) -> bool {
        if self.kind == Kind::Fortran {
            let mut first_words = self
                .code
                .lines()
                .filter_map(|line| line.split_whitespace().next());
            return first_words.any(|word| word.eq_ignore_ascii_case("program"));
        }
        let is_name = |letter: char| letter.is_alphanumeric() || letter == '_';
        let mut outside_text = self.code.lines().filter_map(|line| line.split('"').next());
        outside_text.any(|line| {
            line.match_indices("main").any(|(start, name)| {
                let after = line[start + name.len()..].trim_start();
                !line[..start].ends_with(is_name) && after.starts_with('(')
            })
        })
    }
}

fn choose_main<'a>(
    all: Vec<&'a Source>,
    provided: &BTreeSet<PathBuf>,
    assignment: &Assignment,
    notes: &mut Vec<String>,
) -> Result<&'a Source> {
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_ascii_lowercase();
    let wanted = assignment.main.as_ref().map(|name| stem(Path::new(name)));
    let is_aside = |path: &Path| {
        let path = path.to_string_lossy().to_lowercase();
        let mut words = path.split(|letter: char| !letter.is_alphabetic());
        words.any(|word| SIDE_WORDS.contains(&word))
    };
    let preferences: [&dyn Fn(&Source) -> bool; 6] = [
        &|source| provided.contains(&source.path),
        &|source| Some(stem(&source.path)) == wanted,
        &|source| source.kind != Kind::Text,
        &|source| !source.path.parent().is_some_and(is_aside),
        &|source| {
            ["mpi_", "mpi4py"]
                .iter()
                .any(|sign| source.code.to_lowercase().contains(sign))
        },
        &|source| !is_aside(&source.path),
    ];
    let mut best = all.clone();
    for is_preferred in preferences {
        if best.iter().any(|source| is_preferred(source)) {
            best.retain(|source| is_preferred(source));
        }
    }
    let list = |sources: &[&Source]| {
        let paths = sources
            .iter()
            .take(5)
            .map(|source| source.path.to_string_lossy());
        paths.collect::<Vec<_>>().join(", ")
    };
    match best[..] {
        [main] => {
            if all.len() > 1 {
                notes.push(format!(
                    "took {} of the programs {}",
                    list(&best),
                    list(&all)
                ));
            }
            Ok(main)
        }
        _ => Err(rejection(
            "several-programs",
            format!("cannot tell which to grade of {}", list(&best)),
        )),
    }
}
