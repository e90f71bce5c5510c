//! What can be checked of the README and the manual: their links, paths, options and first program.

use std::{
    fs,
    path::{Path, PathBuf},
};

use wasmpi_tests::{Execute, Project, root, wasmpi};

/// Each page, with its text.
fn pages() -> Vec<(PathBuf, String)> {
    let manual = fs::read_dir(root().join("docs")).unwrap();
    let paths = manual.map(|entry| entry.unwrap().path());
    let paths = paths.chain(["README.md", "CONTRIBUTING.md"].map(|name| root().join(name)));
    paths
        .filter(|path| path.extension().is_some_and(|ending| ending == "md"))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// The text outside of blocks of code.
fn prose(text: &str) -> String {
    text.split("```").step_by(2).collect()
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let text = prose(&fs::read_to_string(page).unwrap());
    let mut headings = text.lines().filter(|line| line.starts_with('#'));
    headings.any(|heading| {
        let words = heading.trim_start_matches(['#', ' ']).replace(' ', "-");
        let kept = words.matches(|c: char| c.is_alphanumeric() || c == '-' || c == '_');
        kept.collect::<String>().to_lowercase() == anchor
    })
}

#[test]
fn links_lead_somewhere() {
    let mut broken = Vec::new();
    for (page, text) in pages() {
        for rest in prose(&text).split("](").skip(1) {
            let link = &rest[..rest.find(')').unwrap()];
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => page.clone(),
                file => page.with_file_name(file),
            };
            let is_there = target.exists() && (anchor.is_empty() || has_heading(&target, anchor));
            if !is_there && !link.contains("://") {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn paths_of_the_repository_exist() {
    let folders = [
        "docs",
        "examples",
        "guest-sdk",
        "host",
        "tests",
        "wit",
        "xtask",
    ];
    let mut missing = Vec::new();
    for (page, text) in pages() {
        for word in text.split(|c: char| c.is_whitespace() || "`(),".contains(c)) {
            let is_path = (word.split_once('/')).is_some_and(|(top, _)| folders.contains(&top));
            let file = word.split([':', '#', '*']).next().unwrap();
            if is_path && !root().join(file.trim_end_matches('.')).exists() {
                missing.push(format!("{}: {word}", page.display()));
            }
        }
    }
    assert!(missing.is_empty(), "{missing:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let readme = fs::read_to_string(root().join("README.md")).unwrap();
    for (page, _) in pages() {
        let link = format!("]({})", page.strip_prefix(root()).unwrap().display());
        assert!(
            page.ends_with("README.md") || readme.contains(&link),
            "{link}"
        );
    }
}

#[test]
fn every_option_of_a_job_is_described() {
    let manual: String = pages().into_iter().map(|(_, text)| text).collect();
    let help = wasmpi().args(["check", "-h"]).finish();
    let lines = help.assert_ok().stdout.lines().map(str::trim_start);
    let lines = lines.filter(|line| line.starts_with("--"));
    let mut options = Vec::from_iter(lines.filter_map(|line| line.split(' ').next()));
    assert!(options.contains(&"--time-limit"), "{help}");
    options.retain(|option| !manual.contains(&format!("`{option}")));
    assert!(options.is_empty(), "{options:?}");
}

#[test]
fn the_readmes_program_runs_with_its_commands() {
    let readme = fs::read_to_string(root().join("README.md")).unwrap();
    let mut blocks = readme.split("```").skip(1).step_by(2);
    let program = blocks.find_map(|block| block.strip_prefix("c\n")).unwrap();
    let commands = blocks.next().unwrap().strip_prefix("sh\n").unwrap();
    let project = Project::with(&[("sum.c", program)]);
    let finished = project.shell(&commands.replace("~/", ""));
    finished.assert_ok();
    finished.assert_stdout_has("rank 63: the ranks add up to 2016");
}
