//! The C library's headers tell the truth, since build scripts ask them and the linker alike.

use std::{collections::BTreeSet, fs, path::Path};

use wasmpi_tests::Project;

/// The headers of the C library that a program may include, below `folder`.
fn public_headers(folder: &Path, prefix: &str) -> Vec<String> {
    let mut headers = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if name.starts_with('_') || name.starts_with("wasmpi_") || name == "bits" {
            continue;
        } else if name.ends_with(".h") {
            headers.push(format!("{prefix}{name}"));
        } else if folder.join(&name).is_dir() {
            headers.extend(public_headers(&folder.join(&name), &format!("{name}/")));
        }
    }
    headers
}

/// The names in an archive's index, which starts with their count and an offset for each.
fn defined_in(archive: &str) -> Vec<String> {
    let bytes = fs::read(archive).unwrap();
    let (count, rest) = bytes[68..].split_first_chunk().unwrap();
    let count = u32::from_be_bytes(*count) as usize;
    let names = rest[4 * count..].split(|&byte| byte == 0).take(count);
    (names.map(|name| String::from_utf8_lossy(name).into())).collect()
}

/// The function or variable that a line of clang's syntax tree declares for the whole program.
fn declared_by(line: &str) -> Option<&str> {
    let is_global =
        line.get(1..)?.starts_with("-FunctionDecl") || line[1..].starts_with("-VarDecl");
    let is_local = line.contains("' static") || line.contains(" implicit ");
    let name = line.split(" '").next()?.rsplit(' ').next()?;
    (is_global && !is_local).then_some(name)
}

#[test]
fn whatever_is_declared_links_and_whatever_links_is_declared() {
    let project = Project::with(&[]);
    let command = project.shell("wasmpi cc -show main.c").stdout;
    let words: Vec<_> = command.split_whitespace().collect();
    let folders = words.iter().map(Path::new);
    let folders = folders.filter(|folder| folder.join("stdio.h").exists());
    let headers: BTreeSet<_> = folders.flat_map(|f| public_headers(f, "")).collect();
    let includes = headers.iter().map(|name| format!("#include <{name}>\n"));
    project.write("all.h", &includes.collect::<String>());

    let cc = "wasmpi cc -w -std=gnu99 -D_GNU_SOURCE";
    let tree = project.shell(&format!("{cc} -fsyntax-only -Xclang -ast-dump -x c all.h"));
    let macros = project.shell(&format!("{cc} -E -dM -x c all.h")).stdout;
    let is_macro = |name: &str| {
        [' ', '(']
            .iter()
            .any(|end| macros.contains(&format!("#define {name}{end}")))
    };
    let declared: BTreeSet<_> = tree
        .assert_ok()
        .stdout
        .lines()
        .filter_map(declared_by)
        .collect();
    assert!(declared.contains("printf") && declared.contains("environ"));

    // The compiler itself carries these out.
    let is_built_in = |name: &str| name.ends_with("jmp") || name == "alloca";
    let is_used = |name: &&&str| !is_built_in(name) && !name.starts_with("__wasilibc_");
    let uses = declared.iter().filter(is_used);
    let uses: String = uses.map(|name| format!("&{name},\n")).collect();
    let main = format!("int main(void) {{ const void *volatile all[] = {{\n{uses}}}; }}");
    project.write("main.c", &main);
    let link = format!("{cc} -include all.h main.c -Wl,--error-limit=0,--fatal-warnings");
    project.shell(&link).assert_ok().assert_no_stderr();

    // LLVM makes calls of `iprintf` and of the functions for binary128.
    let is_internal = |name: &str| {
        name.starts_with('_')
            || name.starts_with("wasmpi_")
            || name.ends_with("f128")
            || name == "iprintf"
    };
    let archives = words
        .iter()
        .filter(|word| word.ends_with("/libc.a") || word.ends_with("/libshims.a"));
    let mut defined: Vec<_> = archives.flat_map(|archive| defined_in(archive)).collect();
    assert!(defined.len() > declared.len());
    defined.retain(|name| !declared.contains(&**name) && !is_macro(name) && !is_internal(name));
    assert_eq!(defined, [""; 0], "these link and no header declares them");
}
