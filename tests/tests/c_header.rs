//! `mpi.h` is the standard ABI, every call in it links, and `docs/calls.md` lists exactly those.

use std::{collections::BTreeSet, fmt::Write, fs};

use wasmpi_tests::{Execute, Project, guest_from_source, root, run, tool, wasmpi};

type Names = BTreeSet<String>;

/// Runs the C compiler on `source`, and returns what it prints.
fn compile(source: &str, flags: &[&str]) -> String {
    let project = Project::with(&[("probe.c", source)]);
    let mut compiler = wasmpi();
    compiler.arg("cc").args(flags).arg(project.path("probe.c"));
    compiler.finish().assert_ok().stdout.clone()
}

const OURS: &str = "#include <mpi.h>\n";

/// The calls that the standard no longer has.
const REMOVED: &str = "Address Errhandler_create Errhandler_get Errhandler_set Type_extent \
    Type_hindexed Type_hvector Type_lb Type_struct Type_ub";

/// MPICH's copy of the standard's header, as an independent witness.
fn reference() -> String {
    let header = tool("mpich").join("include/mpi_abi.h");
    format!("#include \"{}\"\n", header.display())
}

/// Each `MPI_` or `MPIX_` identifier in `text`, with the text after it.
fn identifiers(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let is_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    text.match_indices("MPI")
        .filter(move |(start, _)| !text[..*start].ends_with(is_word))
        .map(move |(start, _)| {
            let rest = &text[start..];
            rest.split_at(rest.find(|letter| !is_word(letter)).unwrap_or(rest.len()))
        })
        .filter(|(name, _)| name.starts_with("MPI_") || name.starts_with("MPIX_"))
}

/// The statements of a preprocessed header that declare a function, with the function's name.
fn declarations(header: &str) -> Vec<(String, String)> {
    let text = compile(header, &["-E", "-P"]);
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    let text = lines.collect::<Vec<_>>().join(" ");
    text.split(';')
        .filter(|statement| !statement.contains("typedef"))
        .filter_map(|statement| {
            let (name, _) = identifiers(statement).find(|(_, rest)| rest.starts_with('('))?;
            Some((name.to_owned(), statement.to_owned()))
        })
        .collect()
}

fn calls(header: &str) -> Names {
    let declared = declarations(header).into_iter();
    declared.map(|(name, _)| name).collect()
}

/// The macros and enumerators of a header.
fn constants(header: &str) -> Names {
    let (macros, text) = (compile(header, &["-E", "-dM"]), compile(header, &["-E"]));
    let defined = macros.lines().filter_map(|line| line.split(' ').nth(1));
    let enumerators = identifiers(&text).filter(|(_, rest)| rest.trim_start().starts_with('='));
    defined
        .chain(enumerators.map(|(name, _)| name))
        .filter(|name| name.starts_with("MPI_"))
        .map(str::to_owned)
        .collect()
}

#[test]
fn constants_and_layouts_are_those_of_the_standard_abi() {
    let ours = constants(OURS);
    for name in constants(&reference()).difference(&ours) {
        assert_eq!(name, "MPI_H_ABI", "only the header's guard may be missing");
    }

    let sizes =
        ["Aint", "Offset", "Count", "Status", "Comm"].map(|name| format!("sizeof(MPI_{name})"));
    let fields = ["SOURCE", "TAG", "ERROR"].map(|name| format!("offsetof(MPI_Status, MPI_{name})"));
    let mut body = "#include <stddef.h>\n#include <stdio.h>\nint main(void) {\n".to_owned();
    for value in ours.iter().chain(&sizes).chain(&fields) {
        writeln!(body, "printf(\"{value} %ld\\n\", (long){value});").unwrap();
    }
    let [ours, theirs] = [OURS.to_owned(), reference()].map(|header| {
        let program = guest_from_source("constants.c", &format!("{header}{body}}}"));
        run(1, program).finish().assert_ok().stdout.clone()
    });
    assert!(ours.contains("MPI_COMM_WORLD 257\n"), "{ours}");
    assert_eq!(ours, theirs);
}

#[test]
fn prototypes_are_those_of_the_standard_abi() {
    // C refuses a second declaration with another type.
    let standard = calls(&reference());
    let mut source = reference();
    for (name, statement) in declarations(OURS) {
        let is_removed = REMOVED.split(' ').any(|old| name["MPI_".len()..] == *old);
        // The ABI leaves out the conversions for Fortran.
        let is_for_fortran = statement.contains("MPI_Fint") || statement.contains("MPI_F08_status");
        if name.starts_with("MPI_") && !is_removed && !is_for_fortran {
            assert!(standard.contains(&name), "{name} is not standard");
            writeln!(source, "{statement};").unwrap();
        }
    }
    assert!(source.contains("MPI_Neighbor_alltoallw_init_c("));
    compile(&source, &["-fsyntax-only", "-Werror"]);
}

#[test]
fn the_header_suits_old_and_strict_dialects() {
    for dialect in [
        ["-xc", "-std=c89"],
        ["-xc++", "-std=c++98"],
        ["-xc++", "-std=c++23"],
    ] {
        let strict = ["-fsyntax-only", "-pedantic", "-Wall", "-Wextra", "-Werror"];
        compile(OURS, &[&dialect[..], &strict[..]].concat());
    }
}

#[test]
fn every_declared_call_links() {
    let mut source = format!("{OURS}void *volatile calls[] = {{\n");
    for name in calls(OURS) {
        writeln!(source, "(void *){name},").unwrap();
        if name.starts_with("MPI_") {
            writeln!(source, "(void *)P{name},").unwrap();
        }
    }
    source.push_str("};\nint main(void) { return !calls[0]; }\n");
    let program = guest_from_source("every_call.c", &source);
    run(1, program).finish().assert_ok();
}

/// The calls that the page names. A large-count form goes without saying.
fn named_in(page: &str) -> Vec<&str> {
    let rows = page.lines().filter(|line| line.starts_with('|'));
    let spans = rows.flat_map(|row| row.split('`').skip(1).step_by(2));
    spans.filter(|span| span.starts_with("MPI")).collect()
}

#[test]
fn every_call_of_the_standard_abi_exists_and_the_manual_lists_it() {
    let page = fs::read_to_string(root().join("docs/calls.md")).unwrap();
    let (ours, standard) = (calls(OURS), calls(&reference()));

    let mut listed = Names::new();
    for name in named_in(&page) {
        let forms = [name.to_owned(), format!("{name}_c")];
        listed.extend(
            forms
                .into_iter()
                .filter(|form| form == name || standard.contains(form)),
        );
    }
    let differences: Vec<_> = listed.symmetric_difference(&ours).collect();
    assert!(
        differences.is_empty(),
        "listed or declared, not both: {differences:?}"
    );

    for name in standard.iter().filter(|name| name.starts_with("MPI_")) {
        assert!(ours.contains(name), "{name} is missing");
    }
}
