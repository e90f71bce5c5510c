//! Reads the preprocessed `mpi.h` as a table of calls, callbacks and constants. A parameter's C
//! type and its standard name together say what it is in Fortran.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use regex::Regex;

/// The types of handles, with the name that a parameter has if the header gives none.
#[rustfmt::skip]
pub(super) const HANDLES: &[(&str, &str)] = &[
    ("MPI_Comm", "comm"), ("MPI_Datatype", "datatype"), ("MPI_Errhandler", "errhandler"), ("MPI_File", "fh"),
    ("MPI_Group", "group"), ("MPI_Info", "info"), ("MPI_Message", "message"), ("MPI_Op", "op"),
    ("MPI_Request", "request"), ("MPI_Session", "session"), ("MPI_Win", "win"),
];
/// The standard's names that would meet a macro or a function in C.
const RENAMED: &[(&str, &str)] = &[
    ("indx", "index"),
    ("assertions", "assert"),
    ("precision", "p"),
    ("range", "r"),
];
#[rustfmt::skip]
const LOGICALS: &[&str] = &[
    "flag", "is_set", "is_simulated", "periods", "reorder", "remain_dims", "weighted", "high", "commute", "complete",
];
/// The calls of MPI 1, whose addresses and attributes are default integers.
#[rustfmt::skip]
const NARROW: &[&str] = &[
    "MPI_Address", "MPI_Type_hvector", "MPI_Type_hindexed", "MPI_Type_struct", "MPI_Type_extent", "MPI_Type_lb",
    "MPI_Type_ub", "MPI_Attr_put", "MPI_Attr_get", "MPI_Keyval_create", "MPI_Copy_function", "MPI_Delete_function",
];
/// The names of what only C has.
const ONLY_IN_C: &str = r"^MPI_(T|F|F08)_|_(c2f|f2c|c2f08|f082c|toint|fromint)$";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    Integer,
    /// An `MPI_Aint`, `MPI_Count` or `MPI_Offset`.
    Wide,
    /// An address that MPI 1 had as a default integer.
    Narrowed,
    Logical,
    Double,
    Handle(&'static str),
    Status,
    /// A status in the form of one binding, in either binding.
    StatusAsIntegers,
    StatusAsType,
    Text,
    Buffer,
    /// Where the call leaves a pointer.
    Pointer,
    /// An attribute, or the state of callbacks.
    Value,
    Procedure(String),
}

#[derive(Clone, Debug)]
pub(super) struct Parameter {
    pub(super) name: String,
    pub(super) kind: Kind,
    /// C takes its address.
    pub(super) is_pointer: bool,
    pub(super) is_array: bool,
    pub(super) is_const: bool,
}

/// A call, or the type of a callback.
#[derive(Clone, Debug)]
pub(super) struct Function {
    pub(super) name: String,
    /// Its C type.
    pub(super) result: String,
    pub(super) parameters: Vec<Parameter>,
    /// Whether C's starts with `argc` and `argv`, which Fortran's lacks.
    pub(super) has_command_line: bool,
}

impl Function {
    pub(super) fn is_narrow(&self) -> bool {
        NARROW.contains(&self.name.as_str())
    }

    pub(super) fn has_error_code(&self) -> bool {
        self.result == "int" && self.name != "MPI_Pcontrol"
    }

    pub(super) fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters
            .iter()
            .find(|parameter| parameter.name == name)
    }

    pub(super) fn has(&self, kind: &Kind) -> bool {
        self.parameters
            .iter()
            .any(|parameter| parameter.kind == *kind)
    }

    /// Whether it uses a buffer's own address, or the buffer after it has returned. The compiler's
    /// copy of an array section would then not do.
    pub(super) fn keeps_buffer(&self) -> bool {
        let name = self.name.trim_end_matches("_c").to_lowercase();
        let is_named = [
            "_begin",
            "_end",
            "_attach",
            "_attach_buffer",
            "address",
            "free_mem",
        ];
        self.has(&Kind::Buffer)
            && (self.has(&Kind::Handle("MPI_Request"))
                || self.has(&Kind::Handle("MPI_Win"))
                || is_named.iter().any(|ending| name.ends_with(ending)))
    }
}

pub(super) enum Constant {
    Integer(i64),
    Offset(i64),
    Handle(&'static str, i64),
    /// A predefined callback of this type.
    Procedure(String),
}

pub(super) struct Header {
    pub(super) calls: Vec<Function>,
    pub(super) callbacks: Vec<Function>,
    pub(super) constants: Vec<(String, Constant)>,
}

impl Header {
    /// `text` is what the preprocessor prints, with the definitions of macros.
    pub(super) fn parse(text: &str) -> Result<Self> {
        let only_in_c = Regex::new(ONLY_IN_C)?;
        let (directives, code): (Vec<_>, Vec<_>) =
            text.lines().partition(|line| line.starts_with('#'));
        let code = code.join(" ");
        let (mut calls, mut callbacks) = (Vec::new(), Vec::new());
        for found in
            Regex::new(r"(typedef )?(\w+) (MPIX?_\w+)\(([^()]*)\)\s*;")?.captures_iter(&code)
        {
            if !only_in_c.is_match(&found[3]) {
                let function = function(&found[3], &found[2], &found[4]);
                let list = if found.get(1).is_some() {
                    &mut callbacks
                } else {
                    &mut calls
                };
                list.push(function.with_context(|| format!("cannot bind {}", &found[3]))?);
            }
        }
        let (macros, enumerators) = (
            Regex::new(r"^#define (MPIX?_\w+) (.+)")?,
            Regex::new(r"(MPIX?_\w+) = ([^,}]+)")?,
        );
        let defined = directives.iter().filter_map(|line| macros.captures(line));
        let named: Vec<_> = defined
            .chain(enumerators.captures_iter(&code))
            .map(|found| found.extract().1)
            .collect();
        let texts: HashMap<_, _> = named.iter().map(|&[name, text]| (name, text)).collect();
        let mut constants = Vec::new();
        for [name, text] in named
            .into_iter()
            .filter(|[name, _]| !only_in_c.is_match(name))
        {
            let value = constant(name, texts.get(text).unwrap_or(&text));
            constants.extend(
                value
                    .with_context(|| format!("cannot bind {name}"))?
                    .map(|value| (name.to_owned(), value)),
            );
        }
        Ok(Self {
            calls,
            callbacks,
            constants,
        })
    }
}

/// None for a pointer, which `constants.inc` has.
fn constant(name: &str, text: &str) -> Result<Option<Constant>> {
    let Some((cast, value)) = text
        .strip_prefix("((")
        .and_then(|rest| rest.split_once(')'))
    else {
        // Fortran's strings have no terminator.
        return Ok(Some(Constant::Integer(
            number(text)? - i64::from(name.starts_with("MPI_MAX_")),
        )));
    };
    let value = number(value.trim_end_matches(')'))?;
    Ok(match cast.strip_suffix(" *") {
        Some(callback) if callback.contains("_function") => {
            Some(Constant::Procedure(callback.to_owned()))
        }
        None if let Some(handle) = handle(cast) => Some(Constant::Handle(handle.0, value)),
        None if cast == "MPI_Offset" => Some(Constant::Offset(value)),
        _ => None,
    })
}

fn number(text: &str) -> Result<i64> {
    let text = text.trim();
    Ok(match (text.split_once(" << "), text.strip_prefix("0x")) {
        (Some((base, shift)), _) => number(base)? << number(shift)?,
        (_, Some(digits)) => i64::from_str_radix(digits, 16)?,
        _ => text.parse()?,
    })
}

fn handle(c_type: &str) -> Option<(&'static str, &'static str)> {
    HANDLES.iter().copied().find(|(name, _)| *name == c_type)
}

fn function(name: &str, result: &str, list: &str) -> Result<Function> {
    let list = list
        .split(',')
        .map(str::trim)
        .filter(|text| !["void", "..."].contains(text));
    let mut list: Vec<_> = list.collect();
    let has_command_line = list.first().is_some_and(|text| text.ends_with("argc"));
    list.drain(..if has_command_line { 2 } else { 0 });
    let parameters = list
        .iter()
        .map(|text| parameter(text, NARROW.contains(&name)));
    Ok(Function {
        name: name.to_owned(),
        result: result.to_owned(),
        parameters: parameters.collect::<Result<_>>()?,
        has_command_line,
    })
}

fn parameter(text: &str, is_narrow: bool) -> Result<Parameter> {
    let declarator = text.strip_prefix("const ").unwrap_or(text);
    let mut words = declarator
        .split([' ', '*', '['])
        .filter(|word| !word.is_empty() && !word.ends_with(']'));
    let c_type = words.next().unwrap_or_default();
    let usual = handle(c_type)
        .map(|(_, name)| name)
        .or((c_type == "MPI_Status").then_some("status"));
    let name = words
        .next()
        .or(usual)
        .with_context(|| format!("`{text}` has no name"))?;
    let name = RENAMED
        .iter()
        .find(|(ours, _)| *ours == name)
        .map_or(name, |(_, standard)| standard);
    let kind = match c_type {
        "int" if text.contains("**") => Kind::Pointer,
        "int" if LOGICALS.contains(&name) => Kind::Logical,
        "int" => Kind::Integer,
        "MPI_Aint" if is_narrow => Kind::Narrowed,
        "MPI_Aint" | "MPI_Count" | "MPI_Offset" => Kind::Wide,
        "MPI_Status" => Kind::Status,
        "MPI_Fint" => Kind::StatusAsIntegers,
        "MPI_F08_status" => Kind::StatusAsType,
        "double" => Kind::Double,
        "char" => Kind::Text,
        "void" if ["baseptr", "buffer_addr"].contains(&name) => Kind::Pointer,
        "void" if name == "extra_state" || name.starts_with("attribute_val") => Kind::Value,
        "void" => Kind::Buffer,
        _ if let Some((handle, _)) = handle(c_type) => Kind::Handle(handle),
        _ if c_type.contains("_function") => Kind::Procedure(c_type.to_owned()),
        _ => bail!("`{text}` has a type that Fortran lacks"),
    };
    Ok(Parameter {
        name: name.to_owned(),
        kind,
        is_pointer: text.contains(['*', '[']),
        // These have a constant that stands for no array, and GCC warns of that for `[]`.
        is_array: text.contains('[') || name == "array_of_statuses" || name.ends_with("weights"),
        is_const: text.starts_with("const "),
    })
}
