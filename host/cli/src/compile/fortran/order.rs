//! Compiles a module before the files that use it, so that `*.f90` works in any order.

use std::{collections::HashMap, fs, path::PathBuf, sync::LazyLock};

use regex::bytes::Regex;

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:module[ \t]+|submodule[ \t]*\([^)]*\)[ \t]*)(\w+)[ \t]*(?:[!;\r]|$)")
});
static USE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:use\b[ \t]*(?:,[ \t]*non_intrinsic)?[ \t:]*|submodule[ \t]*\((?:[^):]*:)?[ \t]*)(\w+)",
    )
});

fn pattern(statement: &str) -> Regex {
    Regex::new(&format!(r"(?mi-u)(?:^|;|\xEF\xBB\xBF)[ \t]*{statement}"))
        .expect("the pattern is valid")
}

/// The indices of `sources`, each after those whose modules it uses, and otherwise in order.
pub(super) fn modules_first(sources: &[PathBuf]) -> Vec<usize> {
    if sources.len() < 2 {
        return (0..sources.len()).collect();
    }
    // The compiler reports a file that cannot be read.
    let texts: Vec<_> = sources
        .iter()
        .map(|path| fs::read(path).unwrap_or_default())
        .collect();
    sorted(&texts)
}

fn sorted(texts: &[Vec<u8>]) -> Vec<usize> {
    let names = |statement: &Regex, text| -> Vec<_> {
        let found = statement.captures_iter(text);
        found.map(|parts| parts[1].to_ascii_lowercase()).collect()
    };
    let mut definers = HashMap::new();
    for (index, text) in texts.iter().enumerate() {
        definers.extend(
            names(&DEFINITION, text)
                .into_iter()
                .map(|name| (name, index)),
        );
    }
    let mut unvisited: Vec<_> = texts.iter().map(|text| Some(names(&USE, text))).collect();
    let mut order = Vec::new();
    for root in 0..texts.len() {
        let mut path = Vec::from_iter(unvisited[root].take().map(|uses| (root, uses)));
        while let Some((index, uses)) = path.last_mut() {
            let Some(name) = uses.pop() else {
                order.push(*index);
                path.pop();
                continue;
            };
            let definer = definers.get(&name).copied();
            path.extend(definer.and_then(|definer| Some((definer, unvisited[definer].take()?))));
        }
    }
    order
}

#[cfg(test)]
mod tests {
    #[test]
    fn modules_come_before_their_users_and_circles_end() {
        let sorted = |texts: &[&str]| {
            super::sorted(&Vec::from_iter(
                texts.iter().map(|text| text.as_bytes().into()),
            ))
        };
        let texts = [
            "program p\n USE :: Grid, only: n\n use mpi\nend",
            "submodule (kinds) more\nend",
            "module grid ! cells\r\n use kinds\r\n module procedure kinds\r\nend",
            "MODULE kinds\nend",
        ];
        assert_eq!(sorted(&texts), [3, 2, 0, 1]);
        let family = ["submodule (a:z) b", "submodule (a) z", "\u{feff}module a"];
        assert_eq!(sorted(&family), [2, 1, 0]);
        assert_eq!(sorted(&["module a; use b", "module b; use a"]), [1, 0]);
    }
}
