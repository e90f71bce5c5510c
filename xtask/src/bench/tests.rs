//! The runner and the report, with a shell script in place of an MPI.

use std::{fs, path::Path, time::Duration};

use super::{
    artifacts::Artifacts,
    compare::ComparedTable,
    plan::{Figure, Launch, Measure, Quantity, Row, Size, Table},
    report,
    results::Run,
    runner::Runner,
};

/// Answers each case with its size times the first argument, unless its name says otherwise.
const SCRIPT: &str = r#"
factor=$1; shift; echo ready
for request; do
    case $request in
        crash*) echo 'error: out of cheese' >&2; exit 3 ;;
        hang*) exec sleep 600 ;;
        wrong*) echo "$request wrong" ;;
        *) echo "$request $((${request#*:} * factor))" ;;
    esac
done
"#;

fn table(names: &[&str], launches: &[Launch]) -> Table {
    let rows = names
        .iter()
        .map(|name| Row::case(name, 2, Size::Bytes(8), launches).at_least(2.0));
    Table::new("Test", Figure::Speedup, rows).headline(2.0, Some(0.9))
}

/// Four rounds, read back from their file.
fn sample(folder: &Path, wasmpi: Option<&Path>, measures: &[&Measure]) -> Run {
    let runner = Runner {
        artifacts: Artifacts::new(folder.into(), wasmpi, None).unwrap(),
        run: Run::new(),
        rounds: 4,
        patience: Duration::from_secs(2),
    };
    let file = folder.join("run.json");
    runner.sample(measures, &file).unwrap();
    Run::load(&file).unwrap()
}

/// A subject and two peers, which take 3 and 5 times as long.
fn sampled(names: &[&str], every: usize) -> (Table, Run) {
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("script");
    fs::write(&script, SCRIPT).unwrap();
    let launches = [("subject", 1), ("slow", 5), ("quick", 3)]
        .map(|(name, factor)| Launch::new(name, format!("sh {{wasmpi}} {factor}")).every(every));
    let table = table(names, &launches);
    let measures: Vec<_> = table.rows.iter().flat_map(|row| &row.measures).collect();
    let run = sample(folder.path(), Some(&script), &measures);
    (table, run)
}

#[test]
fn a_case_that_fails_costs_no_other_row_a_sample() {
    for (every, names) in [
        (
            1,
            &["first", "crash", "second", "wrong", "hang", "third"][..],
        ),
        (3, &["first", "crash", "second", "wrong", "third"]),
    ] {
        let (table, run) = sampled(names, every);
        let runs = [run];
        let compared = ComparedTable::new(&table, &runs);
        let passed: Vec<_> = compared
            .figures()
            .map(|(it, figure)| (it.row.name.as_str(), figure))
            .collect();
        assert_eq!(passed, [("first", 3.0), ("second", 3.0), ("third", 3.0)]);
        for (row, _) in compared.figures() {
            assert_eq!(row.cells[0].series.unwrap().samples, [8.0; 4]);
        }
        let summary = report::summary(&[compared]);
        assert!(summary.contains("error: out of cheese"), "{summary}");
        assert!(
            summary.contains(&format!("mean of 3 of {} rows", names.len())),
            "{summary}"
        );
    }
}

#[test]
fn a_first_run_that_ignores_its_empty_cache_has_no_result() {
    let folder = tempfile::tempdir().unwrap();
    let [used, ignored] = ["touch {empty}/entry", "CACHE={empty} true"]
        .map(|command| Launch::new("subject", command).measure(Quantity::Elapsed));
    let run = sample(folder.path(), None, &[&used, &ignored]);
    assert!(!run.has_failed(&used) && run.has_failed(&ignored));
}

#[test]
fn reused_peers_are_marked_and_lend_no_old_subject() {
    let launches = [
        Launch::new("wasmpi", "{wasmpi}"),
        Launch::new("peer", "peer"),
    ];
    let table = table(&["pingpong"], &launches);
    let [subject, peer] = &table.rows[0].measures[..] else {
        unreachable!()
    };
    let (mut old, mut new) = (Run::new(), Run::new());
    old.record(subject, Ok(100.0));
    for sample in [9.0, 1.0, 5.0, 7.0] {
        old.record(peer, Ok(sample));
    }
    new.record(subject, Ok(12.0));

    let runs = [old.only_peers(), new];
    let compared = ComparedTable::new(&table, &runs);
    assert_eq!(compared.rows[0].figure, Some(0.5));
    let summary = report::details(&compared) + &report::summary(&[compared]);
    for text in ["Not interleaved", "0.50x*", "MISSED", "Where wasmpi loses"] {
        assert!(summary.contains(text), "no {text} in {summary}");
    }
}

#[test]
fn a_release_is_compared_but_is_no_peer() {
    let launches = [
        Launch::new("wasmpi", "{wasmpi} run {cases.wasm}"),
        Launch::new("peer", "peer"),
    ];
    let mut table = table(&["pingpong"], &launches);
    table.add_released();
    let measures = &table.rows[0].measures;
    assert_eq!(
        measures[2].launch.command,
        "{released} run {cases.released}"
    );
    let mut run = Run::new();
    for (measure, sample) in measures.iter().zip([2.0, 8.0, 1.0]) {
        run.record(measure, Ok(sample));
    }
    let runs = [run];
    let compared = ComparedTable::new(&table, &runs);
    assert_eq!(compared.rows[0].figure, Some(4.0));
    let summary = report::summary(&[compared]);
    let (_, slower) = summary.split_once("slower than the release").unwrap();
    assert!(slower.contains("`pingpong` 8 B 0.50x"), "{summary}");
}
