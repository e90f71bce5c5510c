//! gfortran makes long local arrays static, and old programs count on their values from call to
//! call. flang allocates them at each call. So each is kept for the next, which a recursion does
//! not find and makes anew.

use std::{collections::HashMap, sync::LazyLock};

use regex::Regex;

use super::pattern;

/// gfortran's limit for the stack.
const LONGEST_ON_STACK: u64 = 65536;

static ALLOCATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^  (%[\w.]+) = call ptr @malloc\(i64 ([0-9]+)\)"));
static RELEASE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^  call void @free\(ptr (%[\w.]+)\)"));

/// Both functions are in `guest-sdk/fortran/src/runtime.c`.
const DECLARATIONS: &str = "declare noalias nonnull align 16 ptr @wasmpi_take_local(ptr, i64) nounwind\n\
    declare void @wasmpi_keep_local(ptr, ptr) nounwind\n";

pub(super) fn kept(text: &str) -> String {
    let mut lines: Vec<_> = text.lines().map(std::borrow::Cow::from).collect();
    let (mut allocations, mut releases, mut shelves) =
        (HashMap::new(), Vec::new(), DECLARATIONS.to_owned());
    for (index, line) in text.lines().enumerate() {
        if let Some(release) = RELEASE.captures(line) {
            releases.push((index, release.extract::<1>().1[0]));
            continue;
        }
        // An array that is freed just before the return is a local, and no temporary.
        for (release, array) in releases.drain(..).filter(|_| line.starts_with("  ret ")) {
            let Some(allocation): Option<usize> = allocations.remove(array) else {
                continue;
            };
            let shelf = format!("@wasmpi.local.{allocation}");
            shelves += &format!("{shelf} = internal global ptr null\n");
            lines[allocation] = lines[allocation]
                .replace("@malloc(", &format!("@wasmpi_take_local(ptr {shelf}, "))
                .into();
            lines[release] = lines[release]
                .replace("@free(", &format!("@wasmpi_keep_local(ptr {shelf}, "))
                .into();
        }
        if line.starts_with("define") {
            allocations.clear();
        } else if let Some((_, [array, bytes])) =
            ALLOCATION.captures(line).map(|found| found.extract())
            && bytes
                .parse()
                .is_ok_and(|bytes: u64| bytes > LONGEST_ON_STACK)
        {
            allocations.insert(array, index);
        }
    }
    lines.join("\n") + "\n" + &shelves
}
