//! `cargo install` gives a binary that needs nothing of the source that it was built from.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use wasmpi_tests::{Execute, Project, root, target_directory};

const SUM: &str = include_str!("../guests/toolchain/sum.c");
/// Enough to build Wasmtime, which happens if the tests were built in another profile.
const BUILD_TIMEOUT: Duration = Duration::from_secs(1500);
/// The name of the copy of the checkout, with which those of Cargo's own clones begin.
const CHECKOUT: &str = "wasmpi-install-test";

/// A project with a repository of this checkout's files as they are now, and settings for Cargo.
fn with_checkout(name: &str) -> Project {
    let project = Project::recurring(name);
    project.write("sum.c", SUM);
    let script = r#"mkdir "$1"
        git -C "$0" ls-files -z --cached --others --exclude-standard |
            tar -C "$0" -c --null --ignore-failed-read --files-from - | tar -C "$1" -x
        cd "$1"; git init -q; git config commit.gpgsign false
        git config user.name test; git config user.email test@localhost
        git add .; git commit -qm copy"#;
    let mut shell = project.command("sh");
    shell.args(["-ec", script]).arg(root()).arg(CHECKOUT);
    shell.finish().assert_ok();

    // With the build directory and profile of these tests, Cargo finds the dependencies built. Our
    // own crates are built again, as quickly as can be, and replace no binary that is in use.
    let manifest = fs::read_to_string(root().join("Cargo.toml")).unwrap();
    let mut settings = manifest[manifest.find("[profile.").unwrap()..].to_owned();
    settings += &format!("[build]\nbuild-dir = {:?}\n", target_directory());
    settings += &format!("target-dir = {:?}\n", project.path("target"));
    settings += "incremental = false\n";
    for name in crates() {
        settings += &format!("[profile.dev.package.{name}]\nopt-level = 0\n");
    }
    project.write("settings.toml", &settings);
    project
}

/// The crates of the host.
fn crates() -> impl Iterator<Item = String> {
    let folders = fs::read_dir(root().join("host")).unwrap();
    folders.map(
        |folder| match folder.unwrap().file_name().to_str().unwrap() {
            "cli" => "wasmpi".to_owned(),
            name => format!("wasmpi-{name}"),
        },
    )
}

/// Runs `cargo WORDS` in the project's `folder`.
#[track_caller]
fn cargo(project: &Project, folder: &str, words: &[&str]) {
    let mut cargo = Command::new(env!("CARGO"));
    // These describe the tests' crate. Build scripts that watch them would run again.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    cargo.current_dir(project.path(folder)).args(words);
    cargo.arg("--config").arg(project.path("settings.toml"));
    // It would overrule the settings.
    cargo.env_remove("CARGO_TARGET_DIR");
    cargo.env("CARGO_INSTALL_ROOT", project.path("."));
    cargo.start().finish_within(BUILD_TIMEOUT).assert_ok();
}

/// Asserts that the binary in the project's `bin` has the C library and both templates in it.
#[track_caller]
fn assert_works_alone(project: &Project) {
    let finished = project.shell(
        r#"rm -r target; export WASMPI_CACHE_DIR="$PWD/cache"
        bin/wasmpi cc sum.c -o sum.wasm
        bin/wasmpi run -n 5 sum.wasm
        bin/wasmpi new c; test -f c/.gitignore
        bin/wasmpi new --language rust rust; cd rust; test -f .cargo/config.toml"#,
    );
    finished.assert_ok().assert_stdout("sum 10\n");
    for part in ["Cargo.toml", "build.rs", "src", "wit", "derive"] {
        let mut diff = project.command("diff");
        diff.arg("-r").arg(root().join("guest-sdk/rust").join(part));
        diff.arg(Path::new("rust/wasmpi-sdk").join(part));
        diff.finish().assert_ok();
    }
}

#[test]
fn from_a_git_url() {
    let project = with_checkout("git");
    // Cargo would take what it built from an earlier commit for fresh, unless the lints differ.
    let commit = r#"cd "$0"; sed -i "s/cfg(loom)/cfg(loom, run_$(date +%s%N))/" Cargo.toml
        git commit -qam lints"#;
    let mut shell = project.command("sh");
    shell.args(["-ec", commit, CHECKOUT]).finish().assert_ok();
    let url = format!("file://{}", project.path(CHECKOUT).display());
    let install = ["install", "--debug", "--locked", "--git", &url, "wasmpi"];
    cargo(&project, ".", &install);

    fs::remove_dir_all(project.path(CHECKOUT)).unwrap();
    let home = PathBuf::from(env::var_os("CARGO_HOME").expect("Cargo runs the tests"));
    for kind in ["git/db", "git/checkouts"] {
        for clone in fs::read_dir(home.join(kind)).unwrap().map(Result::unwrap) {
            if clone.file_name().to_string_lossy().starts_with(CHECKOUT) {
                fs::remove_dir_all(clone.path()).unwrap();
            }
        }
    }
    assert_works_alone(&project);
}

#[test]
fn from_the_packages() {
    let project = with_checkout("packages");
    let package = ["package", "--workspace", "--locked", "--no-verify"];
    cargo(&project, CHECKOUT, &package);
    let unpack = format!(
        "rm -rf {CHECKOUT}; mkdir packages
         for package in target/package/*.crate; do tar --touch -xzf $package -C packages; done"
    );
    project.shell(&unpack).assert_ok();

    // No registry has these, so Cargo is told where they are.
    let folder = |name: &str| format!("packages/{name}-{}", env!("CARGO_PKG_VERSION"));
    let mut settings = fs::read_to_string(project.path("settings.toml")).unwrap();
    settings += "[patch.crates-io]\n";
    for name in crates().filter(|name| name != "wasmpi") {
        settings += &format!("{name}.path = {:?}\n", project.path(folder(&name)));
    }
    project.write("settings.toml", &settings);
    let command = folder("wasmpi");
    cargo(&project, &command, &["update", "--workspace", "--offline"]);
    let install = ["install", "--debug", "--locked", "--path", "."];
    cargo(&project, &command, &install);

    fs::remove_dir_all(project.path("packages")).unwrap();
    assert_works_alone(&project);
}
