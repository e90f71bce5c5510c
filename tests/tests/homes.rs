//! Compiling where clusters make it hard: without locks or a network, after a purge, under a signal.

use std::path::PathBuf;

use wasmpi_tests::{Execute, Project, wasmpi};

const SUM: &str = include_str!("../guests/toolchain/sum.c");
/// The compiler never gets to the end of this.
const ENDLESS: &str = "#if __INCLUDE_LEVEL__ < 60\n#include __FILE__\n#include __FILE__\n#endif\n";

/// A project whose `release/data` has links to what `wasmpi setup` has installed.
fn with_installed_toolchain() -> Project {
    let shown = wasmpi().args(["c++", "-show"]).finish();
    let zig = PathBuf::from(shown.assert_ok().stdout.split(' ').next().unwrap());
    let installed = zig.ancestors().nth(3).unwrap();
    let project = Project::with(&[("sum.c", SUM), ("used", &shown.stdout)]);
    let script = r#"mkdir -p release/data/toolchain
        for entry in "$0"/*; do
            case "$entry" in */launcher-*) ;; *) grep -qF "$entry" used || continue;; esac
            ln -s "$entry" release/data/toolchain
        done"#;
    let mut shell = project.command("sh");
    shell
        .args(["-ec", script])
        .arg(installed)
        .finish()
        .assert_ok();
    project
}

#[test]
fn a_cache_needs_no_locks_and_mends_itself() {
    let project = with_installed_toolchain();
    let no_locks = "#include <errno.h>\nint flock(int file, int how) { errno = 524; return -1; }";
    project.write("no_locks.c", no_locks);
    let finished = project.shell(
        r#"rm release/data/toolchain/mpi-source-*
        export WASMPI_DATA_DIR=release/data WASMPI_CACHE_DIR=cache
        gcc -shared -fPIC no_locks.c -o no_locks.so
        for name in a b c; do LD_PRELOAD=./no_locks.so wasmpi cc sum.c -o $name.wasm & done; wait
        cmp a.wasm b.wasm; cmp a.wasm c.wasm; stat -c %a cache
        wasmpi run -n 2 sum.c
        find cache/c cache/programs -name '*.h' -o -name '*.wasm' | xargs truncate -s 10
        wasmpi run -n 3 sum.c
        find cache/c cache/programs -type f -delete
        wasmpi run -n 4 sum.c"#,
    );
    finished.assert_no_stderr();
    finished.assert_stdout("700\nsum 1\nsum 3\nsum 6\n");
}

#[test]
fn an_archive_installs_a_folder_that_others_can_use_and_move() {
    let project = with_installed_toolchain();
    let finished = project.shell(
        "tar -chf release.tar release; umask 022
        WASMPI_CACHE_DIR=cache WASMPI_DATA_DIR=first wasmpi setup --from release.tar
        mv first shared; find shared ! -perm -o=r -o -type d ! -perm -o=x
        touch before
        WASMPI_CACHE_DIR=cache WASMPI_DATA_DIR=shared wasmpi cc sum.c
        find shared -newer before; test ! -e cache
        wasmpi run -n 2 a.out",
    );
    finished.assert_ok().assert_stdout("sum 1\n");
    let purge = "truncate -s 9000 shared/toolchain/zig-*/ziglang/zig; WASMPI_DATA_DIR=shared wasmpi cc sum.c";
    let purged = project.shell(purge);
    purged.assert_status(1).assert_stderr_has("`wasmpi setup`");
    let other =
        project.shell("tar -cf other.tar sum.c; WASMPI_DATA_DIR=x wasmpi setup --from other.tar");
    other
        .assert_status(1)
        .assert_stderr_has("it does not hold zig-");
}

#[test]
fn a_signal_while_compiling_stops_the_compiler_and_is_reported() {
    let project = Project::with(&[("endless.c", ENDLESS)]);
    let run = "run --report report.json";
    for (command, signal) in [("cc", 15), (run, 15), (run, 3), (run, 10), (run, 24)] {
        // The listing of headers is the first step that takes long, or else the compile proper.
        let finished = project.shell(&format!(
            "mkdir -p tmp; rm -f report.json; ulimit -c 0
            TMPDIR=$PWD/tmp env --default-signal wasmpi {command} endless.c & job=$!
            until compiler=$(pgrep -P $job -f ' -MG | -cc1 '); do sleep 0.01; done
            kill -{signal} $job; wait $job || echo $?
            ps -o pid= -p $compiler || ls tmp"
        ));
        (finished.assert_ok()).assert_stdout(&format!("{}\n", 128 + signal));
        if command == run {
            let report = project.shell("cat report.json");
            report.assert_stdout_has("\"interrupted\"");
        }
    }
}

#[test]
fn a_machine_does_not_take_the_compiler_of_another_kind() {
    let project = with_installed_toolchain();
    let finished = project.shell(
        r#"export WASMPI_DATA_DIR=release/data
        own=$(echo release/data/toolchain/zig-*-$(uname -m)-linux)
        mv "$own" "${own%-*-linux}-riscv64-linux"; echo moved
        wasmpi cc sum.c"#,
    );
    finished.assert_status(1).assert_stdout("moved\n");
    finished.assert_stderr_has("no C compiler for WebAssembly is installed");
}

#[test]
fn a_limit_on_the_size_of_files_stops_only_a_compile_that_needs_more() {
    let project = with_installed_toolchain();
    let run = "WASMPI_CACHE_DIR=cache wasmpi run -n 2 sum.c";
    let enough = project.shell(&format!("ulimit -f 250; {run}"));
    enough.assert_ok().assert_stdout("sum 1\n");
    for (command, blocks, status) in [(run, 0, 125), (run, 4, 125), ("wasmpi cc sum.c", 4, 1)] {
        let line = format!("rm -rf cache; (ulimit -f {blocks}; {command} || echo $?) 2>&1 | cat");
        let cause = format!("needs a file of more than {} bytes", blocks * 512);
        let help = format!("help: `ulimit -f` sets that limit\n{status}\n");
        (project.shell(&line).assert_stdout_has(&cause)).assert_stdout_has(&help);
    }
}

#[test]
fn a_program_that_writes_past_the_limit_on_files_is_stopped() {
    let source = r#"#include <stdio.h>
        int main(void) { fprintf(fopen("out", "w"), "%9000d", 1); }"#;
    let project = Project::with(&[("main.c", source)]);
    let finished =
        project.shell("wasmpi cc main.c -o main.wasm; ulimit -f 8; wasmpi run --dir . main.wasm");
    finished.assert_status(124).assert_stderr_has("`ulimit -f`");
    finished.assert_stderr_has("rank 0 made a file larger than 4 KiB");
}
