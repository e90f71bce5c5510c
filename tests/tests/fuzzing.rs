//! Random import calls from several ranks must never crash or hang the host, or cross between ranks.
//!
//! The calls are generated from the WIT, so a new import is fuzzed from its first day. To run other
//! seeds, set `WASMPI_FUZZ_SEEDS=FIRST..LAST`.

use std::os::unix::fs::{MetadataExt, symlink};
use std::{collections::BTreeSet, env, fmt::Write, fs, ops::Range};

use wasmpi_tests::{Project, check, guest, guest_from_source, root, run};
use wit_parser::{
    Function, Int, Resolve, SizeAlign, Type, TypeDefKind, WorldItem,
    abi::{AbiVariant, WasmType},
};

const SEEDS: Range<u64> = 0..300;
const SYSTEM_SEEDS: Range<u64> = 0..30;
const CALLS: &str = "600";
/// Random calls can deadlock, end the job, and overwrite the guest's own data.
const HARMLESS: [&str; 6] = ["ok", "findings", "deadlock", "abort", "mpi-error", "trap"];

/// Where a value goes: into the call's flat parameters from this one on, or to a C address.
#[derive(Clone)]
enum Place {
    Parameter(usize),
    Memory(String),
}

/// Writes C that fills in arguments as the canonical ABI lays them out.
struct Generator<'a> {
    resolve: &'a Resolve,
    sizes: SizeAlign,
    code: String,
}

impl Generator<'_> {
    fn size(&self, ty: &Type) -> usize {
        self.sizes.size(ty).size_wasm32()
    }

    fn set(&mut self, place: &Place, bytes: usize, value: &str) {
        match place {
            Place::Parameter(index) => writeln!(self.code, "flat[{index}] = {value};"),
            Place::Memory(address) => writeln!(self.code, "put({address}, {bytes}, {value});"),
        }
        .unwrap();
    }

    fn after(place: &Place, parameters: usize, bytes: usize) -> Place {
        match place {
            Place::Parameter(index) => Place::Parameter(index + parameters),
            Place::Memory(address) => Place::Memory(format!("{address} + {bytes}")),
        }
    }

    /// Gives the number of flat parameters that the value takes, as do the methods below.
    fn value(&mut self, name: &str, ty: &Type, place: &Place) -> usize {
        let definition = match ty {
            Type::Id(id) => &self.resolve.types[*id],
            Type::String => {
                return self.span(
                    place,
                    &format!("const char *start = text({name:?}); int64_t length = strlen(start);"),
                );
            }
            Type::Bool => return self.cases(name, Int::U8, &[None; 2], place),
            _ => {
                self.set(place, self.size(ty), &format!("draw({name:?})"));
                return 1;
            }
        };
        let name = definition.name.as_deref().unwrap_or(name);
        match &definition.kind {
            TypeDefKind::Type(inner) => self.value(name, inner, place),
            TypeDefKind::Record(record) => self.fields(
                record
                    .fields
                    .iter()
                    .map(|field| (&*field.name, &field.ty))
                    .collect(),
                place,
            ),
            TypeDefKind::Tuple(tuple) => {
                self.fields(tuple.types.iter().map(|ty| (name, ty)).collect(), place)
            }
            TypeDefKind::Enum(cases) => {
                self.cases(name, cases.tag(), &vec![None; cases.cases.len()], place)
            }
            TypeDefKind::Flags(flags) => {
                self.cases(name, Int::U8, &vec![None; 1 << flags.flags.len()], place)
            }
            TypeDefKind::Option(inner) => self.cases(name, Int::U8, &[None, Some(inner)], place),
            TypeDefKind::Variant(variant) => self.cases(
                name,
                variant.tag(),
                &variant
                    .cases
                    .iter()
                    .map(|case| case.ty.as_ref())
                    .collect::<Vec<_>>(),
                place,
            ),
            TypeDefKind::List(item) => {
                let (id, size) = (self.code.len(), self.size(item));
                writeln!(self.code, "int64_t length{id} = list_length(); char *list{id} = allocate(length{id} * {size});").unwrap();
                writeln!(
                    self.code,
                    "for (int index{id} = 0; index{id} < length{id}; index{id}++) {{"
                )
                .unwrap();
                self.value(
                    name,
                    item,
                    &Place::Memory(format!("list{id} + index{id} * {size}")),
                );
                self.code += "}\n";
                self.span(
                    place,
                    &format!("char *start = list{id}; int64_t length = length{id};"),
                )
            }
            other => panic!("the fuzzer cannot make a {}", other.as_str()),
        }
    }

    fn span(&mut self, place: &Place, declarations: &str) -> usize {
        writeln!(self.code, "{{ {declarations}").unwrap();
        self.set(place, 4, "(intptr_t)start");
        self.set(&Self::after(place, 1, 4), 4, "length");
        self.code += "}\n";
        2
    }

    fn fields(&mut self, fields: Vec<(&str, &Type)>, place: &Place) -> usize {
        let offsets = self.sizes.field_offsets(fields.iter().map(|&(_, ty)| ty));
        fields
            .iter()
            .zip(offsets)
            .fold(0, |taken, ((name, ty), (offset, _))| {
                taken + self.value(name, ty, &Self::after(place, taken, offset.size_wasm32()))
            })
    }

    fn cases(&mut self, name: &str, tag: Int, payloads: &[Option<&Type>], place: &Place) -> usize {
        let offset = self
            .sizes
            .payload_offset(tag, payloads.iter().copied())
            .size_wasm32();
        let mut widest = 0;
        writeln!(
            self.code,
            "switch (choose({name:?}, {})) {{",
            payloads.len()
        )
        .unwrap();
        for (case, payload) in payloads.iter().enumerate() {
            writeln!(self.code, "case {case}: {{").unwrap();
            self.set(place, 1, &case.to_string());
            widest = widest
                .max(payload.map_or(0, |ty| self.value(name, ty, &Self::after(place, 1, offset))));
            self.code += "break; }\n";
        }
        self.code += "}\n";
        1 + widest
    }

    /// Defines `call_NUMBER`, which makes one random call and tells whether it succeeded.
    fn function(&mut self, number: usize, module: &str, name: &str, function: &Function) {
        let signature = self
            .resolve
            .wasm_signature(AbiVariant::GuestImport, function);
        let c_type = |ty: &WasmType| match ty {
            WasmType::I64 | WasmType::PointerOrI64 => "int64_t",
            WasmType::F64 => "double",
            _ => "int32_t",
        };
        let types: Vec<_> = signature.params.iter().map(c_type).collect();
        let result = signature.results.first().map_or("void", c_type);
        let attributes = format!(
            "__attribute__((import_module({module:?}), import_name({:?})))",
            function.name
        );
        writeln!(
            self.code,
            "{attributes} {result} import_{number}({});",
            types.join(", ")
        )
        .unwrap();
        writeln!(self.code, "static bool call_{number}(void) {{ int64_t flat[17] = {{(intptr_t)allocate(256)}}; (void)flat;").unwrap();
        let place = if signature.indirect_params {
            Place::Memory("scratch".into())
        } else {
            Place::Parameter(0)
        };
        self.fields(
            function
                .params
                .iter()
                .map(|parameter| (&*parameter.name, &parameter.ty))
                .collect(),
            &place,
        );
        if signature.retptr {
            self.set(&Place::Parameter(types.len() - 1), 4, "(intptr_t)results");
        }
        let arguments: Vec<_> = (0..types.len())
            .map(|index| format!("flat[{index}]"))
            .collect();
        let call = format!("import_{number}({})", arguments.join(", "));
        let ending = match function.result.map(|ty| self.named(&ty)) {
            Some((Some("progress"), _)) => format!("return progressed({name:?}, {call});"),
            Some((_, Some(TypeDefKind::Result(result)))) => format!(
                "{call}; if (results[0]) return false; {} return true;",
                self.keep(result)
            ),
            _ => format!("{call}; return true;"),
        };
        writeln!(self.code, "{ending} }}").unwrap();
    }

    /// Keeps the handle or address that a call has returned, for later calls.
    fn keep(&self, result: &wit_parser::Result_) -> String {
        let offset = self
            .sizes
            .payload_offset(Int::U8, [result.ok.as_ref(), result.err.as_ref()])
            .size_wasm32();
        let first = result.ok.map(|ty| match self.named(&ty) {
            (_, Some(TypeDefKind::Tuple(tuple))) => tuple.types[0],
            _ => ty,
        });
        match first.map(|ty| (self.named(&ty), self.size(&ty))) {
            Some(((Some(kind), Some(TypeDefKind::Type(_))), size)) if size <= 8 => {
                format!("keep({kind:?}, get(results + {offset}, {size}));")
            }
            _ => String::new(),
        }
    }

    fn named(&self, ty: &Type) -> (Option<&str>, Option<&TypeDefKind>) {
        let Type::Id(id) = ty else {
            return (None, None);
        };
        (
            self.resolve.types[*id].name.as_deref(),
            Some(&self.resolve.types[*id].kind),
        )
    }
}

/// The guest's source, and the names of the imports that it calls.
fn fuzzer() -> (String, BTreeSet<String>) {
    let mut resolve = Resolve::default();
    let (package, _) = resolve.push_dir(root().join("wit")).unwrap();
    let world = resolve.select_world(&[package], Some("imports")).unwrap();
    let mut generator = Generator {
        resolve: &resolve,
        sizes: SizeAlign::default(),
        code: "#include <runtime/fuzzer.h>\n".into(),
    };
    generator.sizes.fill(&resolve);
    let (mut names, mut table) = (BTreeSet::new(), String::new());
    for (key, item) in &resolve.worlds[world].imports {
        let WorldItem::Interface { id, .. } = item else {
            panic!("the world imports only interfaces")
        };
        let interface = &resolve.interfaces[*id];
        // It needs files, and is fuzzed with WASI.
        if interface.name.as_deref() == Some("posix") {
            continue;
        }
        for function in interface.functions.values() {
            let name = format!("{}.{}", interface.name.as_ref().unwrap(), function.name);
            generator.function(names.len(), &resolve.name_world_key(key), &name, function);
            writeln!(table, "{{{name:?}, call_{}, false}},", names.len()).unwrap();
            names.insert(name);
        }
    }
    let main = "int main(int count, char **arguments) { (void)count; return fuzz(imports, LENGTH(imports), arguments); }";
    (
        format!(
            "{}static struct import imports[] = {{\n{table}}};\n{main}\n",
            generator.code
        ),
        names,
    )
}

fn seeds(usual: Range<u64>) -> Range<u64> {
    env::var("WASMPI_FUZZ_SEEDS").map_or(usual, |range| {
        let (first, last) = range.split_once("..").expect("FIRST..LAST");
        first.parse().unwrap()..last.parse().unwrap()
    })
}

#[test]
fn random_calls_never_harm_the_host_or_another_rank() {
    let (source, mut never_succeeded) = fuzzer();
    let program = guest_from_source("fuzzer.c", &source);
    let folder = tempfile::tempdir().unwrap();
    for seed in seeds(SEEDS) {
        let ranks = 2 + seed as usize % 3;
        let job = match seed % 7 {
            0 => check(ranks, &program),
            _ => run(ranks, &program).report(),
        };
        let job = job.on_nodes(if seed % 20 == 1 { 2 } else { 1 });
        let mut job = job.args([&seed.to_string(), CALLS]);
        if seed % 11 == 0 {
            job = job
                .option("--timeline")
                .option(folder.path().join("run.html"));
        }
        // Half of the runs repeat exactly, and the others race on real threads.
        if seed % 2 == 0 {
            job = job.options(["--seed", &seed.to_string()]);
        }
        if seed % 5 == 0 {
            job = job.options(["--machine", "1=s390x"]);
        }
        let files = tempfile::tempdir().unwrap();
        let finished = job
            .options(["--no-files", "--dir", ".", "--write-limit", "64M"])
            .current_dir(&files)
            .options(["--memory-limit", "256M", "--time-limit", "60"])
            .finish();
        let is_harmless = HARMLESS
            .iter()
            .any(|outcome| finished.report["outcome"] == *outcome)
            || finished.stderr.contains("past the memory limit")
            || finished.stderr.contains("--write-limit");
        assert!(
            is_harmless && !finished.stderr.contains("panicked at"),
            "seed {seed}: {finished}"
        );
        finished
            .stdout
            .lines()
            .for_each(|name| _ = never_succeeded.remove(name));
    }
    assert!(
        never_succeeded.is_empty(),
        "the calls are too shallow; none of these succeeded: {never_succeeded:?}"
    );
}

/// All functions of WASI preview 1 and of `posix`, but the one that exits.
fn system_calls() -> BTreeSet<String> {
    let mut resolve = Resolve::default();
    resolve.push_dir(root().join("wit")).unwrap();
    let mut interfaces = resolve.interfaces.iter().map(|(_, interface)| interface);
    let posix = interfaces.find(|interface| interface.name.as_deref() == Some("posix"));
    let source = include_str!("../guests/system/fuzzer.c").lines();
    let preview1 = source.filter_map(|line| {
        let (kind, rest) = line.trim().split_once('(')?;
        let (name, _) = rest.split_once(',')?;
        matches!(kind, "WASI" | "REFUSED").then(|| name.to_owned())
    });
    let preview1: BTreeSet<_> = preview1.collect();
    assert_eq!(preview1.len(), 45);
    (posix.unwrap().functions.keys().cloned())
        .chain(preview1)
        .collect()
}

#[test]
fn random_system_calls_never_harm_the_host_or_leave_their_grants() {
    let mut never_succeeded = system_calls();
    for seed in seeds(SYSTEM_SEEDS) {
        let project = Project::with(&[("secret", "kept"), ("ro/a", "kept"), ("box/d/a", "")]);
        for (link, target) in [("in", "d"), ("out", "../secret"), ("up", "..")] {
            symlink(target, project.path("box").join(link)).unwrap();
        }
        let outside = || {
            ["secret", "ro", "ro/a"].map(|name| {
                let found = project.path(name).metadata().unwrap();
                (found.len(), found.mode(), found.mtime(), found.ctime_nsec())
            })
        };
        let before = outside();
        let options = "--dir box::. --dir-ro ro::/ro --no-files --write-limit 1G --time-limit 60";
        let job = run(3, guest("system/fuzzer.c")).arg(seed.to_string());
        let job = job.options(options.split(' ')).options(["--workers", "3"]);
        let job = job
            .current_dir(project.path(""))
            .env("TMPDIR", project.path(""));
        let finished = job.report().finish();
        let end = finished.report["findings"][0]["message"].as_str();
        let is_harmless = end.is_none_or(|end| {
            ["trapped", "write limit", "mapped file"]
                .iter()
                .any(|cause| end.contains(cause))
        });
        assert!(
            is_harmless && !finished.stderr.contains("panicked at"),
            "seed {seed}: {end:?}"
        );
        assert_eq!(outside(), before, "seed {seed}");
        assert_eq!(
            fs::read_dir(project.path("")).unwrap().count(),
            3,
            "seed {seed}"
        );
        finished
            .stdout
            .lines()
            .for_each(|name| _ = never_succeeded.remove(name));
    }
    assert!(
        never_succeeded.is_empty(),
        "the calls are too shallow: {never_succeeded:?}"
    );
}

/// Source lines are read from the guest's own bytes, outside the sandbox.
#[test]
fn damaged_dwarf_costs_only_the_source_line() {
    let whole = fs::read(guest("runtime/failures.c")).unwrap();
    let find = |text: &str, from: usize| {
        let mut places = whole[from..].windows(text.len());
        places
            .position(|bytes| bytes == text.as_bytes())
            .map(|place| from + place)
    };
    // The program's own unit comes first. A section's header takes at most 7 bytes.
    let sections = [".debug_info", ".debug_abbrev", ".debug_line"].map(|name| {
        let start = find(name, 0).unwrap() + name.len();
        start
            ..find(".debug_", start)
                .map_or(whole.len(), |next| next - 7)
                .min(start + 400)
    });
    let program = tempfile::NamedTempFile::new().unwrap();
    let mut lines_lost = 0;
    for seed in 0..40 {
        let (mut random, mut damaged) = (fastrand::Rng::with_seed(seed), whole.clone());
        for _ in 0..random.usize(1..20) {
            damaged[random.usize(sections[seed as usize % 3].clone())] = random.u8(..);
        }
        fs::write(&program, damaged).unwrap();
        let finished = run(2, &program).arg("both_receive").finish();
        finished
            .assert_status(121)
            .assert_stderr_has("MPI_Recv from 1");
        lines_lost += usize::from(!finished.stderr.contains("failures.c:"));
    }
    assert!(lines_lost > 0, "the damage missed");
}
