//! What a release made must open whole in every later one. `tests/released` keeps such files.

use std::{fs, path::PathBuf};

use serde_json::Value;
use wasmpi_tests::{Job, Project, check, root, run};

fn released(name: &str) -> PathBuf {
    root().join("tests/released/0.1.0").join(name)
}

fn in_folder(job: Job, project: &Project) -> Job {
    job.options(["--dir", "."]).current_dir(project.path(""))
}

#[test]
fn a_c_program_has_mpi_its_streams_and_its_files() {
    let project = Project::with(&[("input.txt", "40\n")]);
    let job = in_folder(run(3, released("tour.wasm")), &project);
    let job = job.options(["--env", "NAME=value"]).arg("word");
    let finished = job.stdin("2\n").finish();
    finished.assert_ok().assert_stdout(
        "c -2 1.0 from 2, tag 42\nproduct 8 of 4-byte longs\ncounter 6\n1 file of 3 bytes\n",
    );
    assert_eq!(finished.stderr, "word value\n");
    let written = fs::read_to_string(project.path("results/sum.txt"));
    assert_eq!(written.unwrap(), "42\n");
}

#[test]
fn a_cxx_program_runs_and_names_its_exception() {
    let job = || run(3, released("words.wasm"));
    job().finish().assert_ok().assert_stdout("onethreeeleven\n");
    let thrown = job().arg("throw").finish();
    thrown.assert_status(123).assert_stderr_has("key not found");
}

#[test]
fn a_rust_program_runs_as_a_module_and_as_a_component() {
    let (module, component) = (released("gather.wasm"), released("gather-component.wasm"));
    for (first, others) in [(&module, &component), (&component, &module)] {
        let project = Project::with(&[("input.txt", "40\n")]);
        let finished = in_folder(run(1, first), &project).also(2, others).finish();
        finished.assert_ok().assert_stdout("[41, 42, 42]\n");
        let written = fs::read_to_string(project.path("sum.txt"));
        assert_eq!(written.unwrap(), "120\n");
    }
}

/// Lists the fields of `old` that `new` lacks, or has with another type.
fn lost_fields(old: &Value, new: Option<&Value>, path: &str, lost: &mut Vec<String>) {
    match (old, new) {
        (Value::Object(fields), Some(Value::Object(new))) => {
            for (name, old) in fields {
                lost_fields(old, new.get(name), &format!("{path}.{name}"), lost);
            }
        }
        (Value::Array(items), Some(Value::Array(new))) => {
            if let Some(old) = items.first() {
                lost_fields(old, new.first(), &format!("{path}[0]"), lost);
            }
        }
        (Value::Null, Some(_)) => {}
        (old, Some(new)) if std::mem::discriminant(old) == std::mem::discriminant(new) => {}
        _ => lost.push(path.to_owned()),
    }
}

#[test]
fn a_report_has_every_field_that_it_had() {
    let old = fs::read(released("report.json")).unwrap();
    let _: wasmpi_inspect::Report = serde_json::from_slice(&old).expect("it opens");
    let old: Value = serde_json::from_slice(&old).unwrap();
    let job = check(2, released("tour.wasm")).options(["--seed", "1"]);
    let finished = job.arg("stuck").finish();
    let mut lost = Vec::new();
    lost_fields(&old, Some(&finished.report), "report", &mut lost);
    assert!(lost.is_empty(), "{lost:?}\n{finished}");
    let place = ["rank", "call", "function", "file", "line"]
        .map(|field| format!("/findings/0/locations/0/{field}"));
    let facts = ["/outcome", "/status", "/ranks", "/seed", "/findings/0/kind"];
    for field in place.iter().map(String::as_str).chain(facts) {
        let (now, then) = (finished.report.pointer(field), old.pointer(field));
        assert_eq!(now, Some(then.unwrap()), "{field}");
    }
}
