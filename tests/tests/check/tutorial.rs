//! The tutorials of docs/checking.md and docs/memory.md work as they are printed.

use std::fs;

use wasmpi_tests::{Project, root};

/// The contents of each fenced block in this language.
fn blocks<'a>(text: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = text.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

#[test]
fn each_command_prints_what_the_page_shows() {
    follow("docs/checking.md", "Tutorial");
    follow("docs/memory.md", "# Checking memory");
}

fn follow(page: &str, heading: &str) {
    let page = fs::read_to_string(root().join(page)).unwrap();
    let tutorial = page
        .split("\n## ")
        .find(|section| section.starts_with(heading))
        .unwrap();
    let project = Project::with(&[]);
    for source in blocks(tutorial, "c") {
        let name = source.lines().next().unwrap().strip_prefix("// ").unwrap();
        project.write(name, source);
    }
    let sessions = blocks(tutorial, "console").concat();
    let commands: Vec<_> = sessions.split("$ ").skip(1).collect();
    assert!(!commands.is_empty());
    for command in commands {
        let (line, shown) = command.split_once('\n').unwrap();
        project.shell(&format!("{line} 2>&1")).assert_stdout(shown);
    }
}
