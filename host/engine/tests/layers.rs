//! The engine's modules lie in layers. This reads their source, and holds their order.

use std::fs;
use std::path::{Path, PathBuf};

/// From the bottom up. A module may name only those before it, so none is in a circle.
const LAYERS: &[&[&str]] = &[
    &[
        "abi",
        "error",
        "account",
        "context",
        "group",
        "handles",
        "operation",
        "placement",
    ],
    &[
        "registry",
        "statistics",
        "staging",
        "datatypes",
        "node_map",
        "process_sets",
        "topology",
    ],
    &["transport"],
    &["process", "sessions", "groups", "communicator"],
    &["request"],
    &["p2p"],
    &["collective", "construction", "family"],
    &["window", "file"],
    &["rank"],
];

/// What is wrong with the source of a file, which is `depth` modules below the top one, `module`.
fn faults(module: &str, depth: usize, source: &str) -> Vec<String> {
    let order = LAYERS.concat();
    let place = |name: &str| order.iter().position(|&it| it == name);
    let Some(own) = place(module) else {
        return vec![format!("{module} is in no layer")];
    };
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let way_out = "super::".repeat(depth + 1);
    let mut faults = Vec::new();
    // Unit tests come last, and are one module deeper.
    let code = source.split("\nmod tests {").next().unwrap_or_default();
    for line in code.lines().filter_map(|line| line.split("//").next()) {
        // A name that the crate exports, or a list of names, would hide which module it is from.
        for path in line.split("crate::").skip(1) {
            let named = path.split(|it| !is_word(it)).next().unwrap_or_default();
            if place(named).is_none_or(|place| place > own) {
                faults.push(format!("crate::{path} is not from a module below {module}"));
            }
        }
        if line.contains(&way_out) {
            faults.push(format!("{} leaves {module} by super", line.trim()));
        }
        if module != "rank" && line.split(|it| !is_word(it)).any(|word| word == "Rank") {
            faults.push(format!("{} names Rank outside rank", line.trim()));
        }
    }
    faults
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let files = entries.flat_map(|path| match path.is_dir() {
        true => files_under(&path),
        false => vec![path],
    });
    files.collect()
}

#[test]
fn each_module_imports_only_from_those_below_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut found, mut modules) = (Vec::new(), Vec::new());
    for file in files_under(&root) {
        let path = file.strip_prefix(&root).unwrap().with_extension("");
        let names: Vec<_> = path.iter().filter(|&name| name != "mod").collect();
        let module = names[0].to_str().unwrap();
        if module != "lib" {
            let faults = faults(module, names.len() - 1, &fs::read_to_string(&file).unwrap());
            found.extend(faults.iter().map(|it| format!("{}: {it}", path.display())));
            modules.push(module.to_owned());
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
    for module in LAYERS.concat() {
        assert!(modules.iter().any(|it| it == module), "{module} is gone");
    }
}

#[test]
fn every_way_up_is_noticed() {
    for (module, depth, source) in [
        ("transport", 1, "use crate::collective::Bundle;"),
        (
            "request",
            0,
            "fn take(window: Rc<crate::window::Window>) {}",
        ),
        ("account", 0, "use crate::{group::Group, abi};"),
        ("p2p", 1, "use crate::Observer;"),
        ("p2p", 1, "use super::super::window::Window;"),
        ("p2p", 1, "impl Rank {"),
        ("unheard_of", 0, ""),
    ] {
        assert_eq!(faults(module, depth, source).len(), 1, "{source}");
    }
    let allowed = "use crate::transport::Port; // See crate::Rank.\nuse super::Peer;";
    assert_eq!(faults("p2p", 1, allowed), [""; 0]);
}
