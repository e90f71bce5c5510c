//! The assignment file. Each mistake in it is given with its line and column.

use std::{
    fmt::Display,
    path::{Component, Path, PathBuf},
    time::Duration,
};

use anyhow::{Error, Result, anyhow};
use serde::Deserialize;
use toml::{Spanned, Value};

use super::{compare::Rules, submission::Submission};
use crate::{run::values, text};

pub(super) struct Assignment {
    pub(super) title: String,
    pub(super) solution: PathBuf,
    /// Whether that is in Python, as the students' programs must then be.
    pub(super) is_python: bool,
    /// The name of the file with `main`, for a submission that has several.
    pub(super) main: Option<String>,
    /// The teacher's files, which every program is built with.
    pub(super) provided: Submission,
    pub(super) flags: Vec<String>,
    pub(super) time_limit: Duration,
    pub(super) memory_limit: u64,
    pub(super) output_limit: u64,
    pub(super) rules: Rules,
    /// Whether the order of lines counts, unless the solution is to decide.
    pub(super) ordered: Option<bool>,
    pub(super) cases: Vec<Case>,
}

#[derive(Clone)]
pub(super) struct Case {
    pub(super) name: String,
    /// Its file, line and column.
    pub(super) place: String,
    pub(super) ranks: u32,
    pub(super) arguments: Vec<String>,
    pub(super) input: Option<PathBuf>,
    pub(super) data: Vec<PathBuf>,
    /// Files that the program writes.
    pub(super) compare: Vec<PathBuf>,
    pub(super) is_hidden: bool,
    /// How many ranks it may have spawned at once.
    pub(super) spawned: u32,
    pub(super) least_bytes: u64,
    pub(super) most_share: Option<f64>,
    pub(super) least_speedup: Option<f64>,
}

/// A value that may be written in several ways: 10 or "10", "a" or ["a"].
type Setting = Option<Spanned<Value>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    solution: Spanned<String>,
    main: Option<String>,
    provided: Setting,
    flags: Setting,
    time_limit: Setting,
    memory_limit: Setting,
    output_limit: Setting,
    tolerance: Setting,
    absolute_tolerance: Setting,
    ignore: Setting,
    #[serde(default)]
    exact: bool,
    ordered: Option<bool>,
    #[serde(default)]
    case: Vec<Spanned<WrittenCase>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct WrittenCase {
    name: Option<String>,
    ranks: Spanned<Value>,
    arguments: Setting,
    input: Setting,
    data: Setting,
    compare: Setting,
    #[serde(default)]
    hidden: bool,
    spawned: Setting,
    least_bytes: Setting,
    most_share: Setting,
    #[serde(alias = "least-speed-up")]
    least_speedup: Setting,
}

impl Assignment {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let text = &text::read(path)?;
        let file = File { path, text };
        let written: Written = toml::from_str(text)
            .map_err(|error| file.error(error.span().unwrap_or(0..0).start, error.message()))?;
        let mut cases = Vec::new();
        for case in written.case {
            cases.extend(file.cases(case)?);
        }
        if cases.is_empty() {
            return Err(file.error(
                text.len(),
                "there is no [[case]], with `ranks = 4` below it",
            ));
        }
        let solution = file.existing(written.solution.get_ref());
        let solution =
            solution.map_err(|error| file.error(written.solution.span().start, error))?;
        let ignored = |text: &str| match text.trim() {
            "" => Err("an empty text would ignore every line".to_owned()),
            _ => Ok(text.to_lowercase()),
        };
        let provided = file.list(&written.provided, |name| file.existing(name))?;
        Ok(Self {
            title: path.file_stem().unwrap_or_default().display().to_string(),
            is_python: Submission::of_teacher(std::slice::from_ref(&solution))
                .is_ok_and(|files| files.is_python()),
            solution,
            main: written.main,
            provided: Submission::of_teacher(&provided)?,
            flags: file.words(&written.flags)?,
            time_limit: (file.one(&written.time_limit, values::duration)?)
                .unwrap_or(Duration::from_secs(30)),
            memory_limit: (file.one(&written.memory_limit, values::size)?).unwrap_or(256 << 20),
            output_limit: (file.one(&written.output_limit, values::size)?).unwrap_or(1 << 20),
            rules: Rules {
                relative: file.one(&written.tolerance, fraction)?.unwrap_or(0.0),
                absolute: (file.one(&written.absolute_tolerance, amount)?).unwrap_or(0.0),
                ignored: file.list(&written.ignore, ignored)?,
                is_exact: written.exact,
            },
            ordered: written.ordered,
            cases,
        })
    }
}

struct File<'a> {
    path: &'a Path,
    text: &'a str,
}

impl File<'_> {
    /// A case for each of its numbers of ranks.
    fn cases(&self, case: Spanned<WrittenCase>) -> Result<Vec<Case>> {
        let (start, case) = (case.span().start, case.into_inner());
        let counts = self.list(&Some(case.ranks), values::rank_count)?;
        let is_alone = counts.len() == 1;
        let most_share = self.one(&case.most_share, fraction)?;
        let input = |name: &str| match self.existing(name)? {
            folder if folder.is_dir() => Err(format!("{name} is a folder")),
            path => Ok(path),
        };
        let common = Case {
            name: String::new(),
            place: self.place(start),
            ranks: 0,
            arguments: self.words(&case.arguments)?,
            input: self.one(&case.input, input)?,
            data: self.list(&case.data, |name| self.existing(name))?,
            compare: self.list(&case.compare, inner_path)?,
            is_hidden: case.hidden,
            spawned: self.one(&case.spawned, values::rank_count)?.unwrap_or(0),
            least_bytes: self.one(&case.least_bytes, values::size)?.unwrap_or(0),
            most_share,
            least_speedup: self.one(&case.least_speedup, amount)?,
        };
        if counts.is_empty() {
            return Err(self.error(start, "this case has no number of ranks"));
        }
        if common.arguments.iter().any(|word| word == ":") {
            return Err(self.error(
                start,
                "a `:` among the arguments would start another program",
            ));
        }
        let with_ranks = |ranks| {
            let count = format!("{ranks} rank{}", if ranks == 1 { "" } else { "s" });
            let name = match &case.name {
                Some(name) if is_alone => name.clone(),
                Some(name) => format!("{name} on {count}"),
                None => count,
            };
            Case {
                name,
                ranks,
                ..common.clone()
            }
        };
        Ok(counts.into_iter().map(with_ranks).collect())
    }

    fn place(&self, offset: usize) -> String {
        text::place(self.path, self.text, offset)
    }

    fn error(&self, offset: usize, message: impl Display) -> Error {
        anyhow!("{}: {message}", self.place(offset))
    }

    /// A list, or a single value that stands for a list of one.
    fn list<T>(
        &self,
        setting: &Setting,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Vec<T>> {
        let Some(setting) = setting else {
            return Ok(Vec::new());
        };
        let items = match setting.get_ref() {
            Value::Array(items) => items,
            single => std::slice::from_ref(single),
        };
        let parse = |item: &Value| match item {
            Value::String(text) => parse(text),
            Value::Integer(number) => parse(&number.to_string()),
            Value::Float(number) => parse(&format!("{number:?}")),
            other => Err(format!(
                "expected text or a number, not a {}",
                other.type_str()
            )),
        };
        let parsed: Result<_, _> = items.iter().map(parse).collect();
        parsed.map_err(|message| self.error(setting.span().start, message))
    }

    fn one<T>(
        &self,
        setting: &Setting,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>> {
        match setting {
            Some(list) if list.get_ref().is_array() => {
                Err(self.error(list.span().start, "expected one value, not a list"))
            }
            _ => Ok(self.list(setting, parse)?.pop()),
        }
    }

    /// A list of words, or one text that is split as a shell would.
    fn words(&self, setting: &Setting) -> Result<Vec<String>> {
        if setting
            .as_ref()
            .is_some_and(|list| list.get_ref().is_array())
        {
            return self.list(setting, |word| Ok(word.to_owned()));
        }
        let split = |text: &str| shlex::split(text).ok_or("a quote is not closed".to_owned());
        Ok(self.one(setting, split)?.unwrap_or_default())
    }

    /// A path from the assignment's folder.
    fn existing(&self, name: &str) -> Result<PathBuf, String> {
        let path = self.path.with_file_name(name);
        match path.metadata() {
            _ if name.is_empty() => Err("the name is empty".to_owned()),
            Ok(_) => Ok(path),
            Err(error) => Err(format!("cannot read {}: {error}", path.display())),
        }
    }
}

fn inner_path(name: &str) -> Result<PathBuf, String> {
    let is_inner = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    match Path::new(name).components().all(is_inner) {
        true => Ok(name.into()),
        false => Err(format!(
            "{name} is outside the folder that a program runs in"
        )),
    }
}

fn amount(text: &str) -> Result<f64, String> {
    let number = text.trim().parse::<f64>().ok();
    let number = number.filter(|number| number.is_finite() && *number >= 0.0);
    number.ok_or_else(|| "write a number that is not negative, such as 1e-6".to_owned())
}

fn fraction(text: &str) -> Result<f64, String> {
    let number = match text.trim().strip_suffix('%') {
        Some(percentage) => amount(percentage).map(|number| number / 100.0),
        None => amount(text),
    };
    let number = number.ok().filter(|&number| number < 1.0);
    number.ok_or_else(|| r#"write a fraction below 1, such as 1e-6, 0.5 or "50%""#.to_owned())
}
