//! Generates from the WIT the Rust types and signatures that `src/imports` binds for both kinds of
//! guest, and a fingerprint of the source that decides how a guest is compiled.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::{env, fs, path::Path};

use anyhow::{Result, bail};
use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use wit_parser::abi::{AbiVariant, WasmType};
use wit_parser::{Function, Resolve, Type, TypeDef, TypeDefKind, TypeOwner};

/// A link into the repository, so that a packaged crate carries the files.
const WIT: &str = "wit";
/// A change to any of these makes cached code stale.
const COMPILING: &[&str] = &["src/load", "src/imports"];

fn main() -> Result<()> {
    let mut fingerprint = DefaultHasher::new();
    for folder in COMPILING.iter().chain([&WIT]) {
        println!("cargo::rerun-if-changed={folder}");
        hash_files(Path::new(folder), &mut fingerprint)?;
    }
    println!(
        "cargo::rustc-env=LOADER_FINGERPRINT={:x}",
        fingerprint.finish()
    );

    let mut resolve = Resolve::default();
    let (package, _) = resolve.push_dir(WIT)?;
    let package = &resolve.packages[package];
    let Some(version) = &package.name.version else {
        bail!("the package has no version");
    };
    let mut out = format!("pub(crate) const VERSION: &str = \"{version}\";\n");
    let mut table = String::new();
    for (name, &interface) in &package.interfaces {
        let (interface, module) = (&resolve.interfaces[interface], name.to_snake_case());
        writeln!(out, "pub(crate) mod {module} {{\nuse super::*;")?;
        for &id in interface.types.values() {
            out += &definition(&resolve, &resolve.types[id])?;
        }
        write!(table, "(\"{name}\", &[")?;
        for (name, function) in &interface.functions {
            out += &signature(&resolve, function)?;
            let marker = name.to_snake_case();
            write!(table, "(\"{name}\", {module}::r#{marker}::BINDING),")?;
        }
        out += "}\n";
        table += "]),\n";
    }
    writeln!(
        out,
        "pub(crate) static INTERFACES: &[(&str, &[(&str, Binding)])] = &[{table}];"
    )?;
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("wit.rs"),
        out,
    )?)
}

fn hash_files(path: &Path, hasher: &mut DefaultHasher) -> Result<()> {
    if path.is_file() {
        fs::read(path)?.hash(hasher);
        return Ok(());
    }
    let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<Result<Vec<_>>>()?;
    paths.sort();
    paths.iter().try_for_each(|path| hash_files(path, hasher))
}

/// A named type, as a call of one of the macros in `imports/canonical/definitions.rs`.
fn definition(resolve: &Resolve, definition: &TypeDef) -> Result<String> {
    let name = definition.name.as_deref().unwrap_or_default();
    let case = |name: &str, payload: Option<Type>| {
        let payload = payload
            .map(|payload| rust_type(resolve, payload))
            .transpose()?;
        let payload = payload.map_or(String::new(), |payload| format!("(value: {payload})"));
        Ok(format!(
            "\"{name}\" {}{payload},",
            name.to_upper_camel_case()
        ))
    };
    let (kind, members): (_, Result<String>) = match &definition.kind {
        TypeDefKind::Record(record) => {
            let fields = record.fields.iter().map(|field| {
                let (name, kind) = (&field.name, rust_type(resolve, field.ty)?);
                Ok(format!("\"{name}\" r#{}: {kind},", name.to_snake_case()))
            });
            ("record", fields.collect())
        }
        TypeDefKind::Variant(variant) => {
            let cases = variant.cases.iter();
            ("variant", cases.map(|it| case(&it.name, it.ty)).collect())
        }
        TypeDefKind::Enum(cases) => {
            let cases = cases.cases.iter();
            (
                "enumeration",
                cases.map(|it| case(&it.name, None)).collect(),
            )
        }
        TypeDefKind::Flags(flags) => {
            let flag = |name: &str| Ok(format!("\"{name}\" {},", name.to_shouty_snake_case()));
            (
                "flags",
                flags.flags.iter().map(|it| flag(&it.name)).collect(),
            )
        }
        // An alias is replaced by what it stands for.
        _ => return Ok(String::new()),
    };
    let derive = match kind {
        "flags" => "",
        _ if owns_memory(resolve, &definition.kind) => "#[derive(Clone)]",
        _ => "#[derive(Clone, Copy)]",
    };
    let name = name.to_upper_camel_case();
    Ok(format!(
        "{kind}! {{ {derive} {name} {{ {} }} }}\n",
        members?
    ))
}

/// A type that stands for the function, and implements `Signature`.
fn signature(resolve: &Resolve, function: &Function) -> Result<String> {
    let parameters = tuple(
        resolve,
        function.params.iter().map(|parameter| parameter.ty),
    )?;
    let output = optional(resolve, function.result)?;
    let results = tuple(resolve, function.result)?;
    let wrapped = if function.result.is_some() {
        "(output,)"
    } else {
        "output"
    };
    let core = resolve.wasm_signature(AbiVariant::GuestImport, function);
    let flats: String = core
        .params
        .iter()
        .map(|flat| format!("{},", flat_type(flat)))
        .collect();
    let flat_result = core.results.first().map_or("()", flat_type);
    let marker = function.name.to_snake_case();
    Ok(format!(
        "pub(crate) enum r#{marker} {{}}
        impl Signature for r#{marker} {{
            type Parameters = {parameters};
            type Output = {output};
            type Results = {results};
            type Flats = ({flats});
            type FlatResult = {flat_result};
            fn results(output: {output}) -> {results} {{ {wrapped} }}
        }}\n"
    ))
}

fn flat_type(flat: &WasmType) -> &'static str {
    match flat {
        WasmType::I32 | WasmType::Pointer | WasmType::Length => "u32",
        WasmType::I64 | WasmType::PointerOrI64 => "u64",
        WasmType::F32 => "f32",
        WasmType::F64 => "f64",
    }
}

fn rust_type(resolve: &Resolve, kind: Type) -> Result<String> {
    let definition = match kind {
        Type::Id(id) => &resolve.types[id],
        Type::String => return Ok("String".to_owned()),
        primitive => return Ok(format!("{primitive:?}").to_lowercase().replace('s', "i")),
    };
    Ok(
        match (&definition.kind, &definition.name, definition.owner) {
            (&TypeDefKind::Type(alias), ..) => rust_type(resolve, alias)?,
            (&TypeDefKind::List(item), ..) => format!("Vec<{}>", rust_type(resolve, item)?),
            (&TypeDefKind::Option(item), ..) => format!("Option<{}>", rust_type(resolve, item)?),
            (TypeDefKind::Tuple(items), ..) => tuple(resolve, items.types.iter().copied())?,
            (TypeDefKind::Result(result), ..) => {
                let (ok, error) = (
                    optional(resolve, result.ok)?,
                    optional(resolve, result.err)?,
                );
                format!("Result<{ok}, {error}>")
            }
            (_, Some(name), TypeOwner::Interface(owner)) => {
                let module = resolve.interfaces[owner]
                    .name
                    .as_deref()
                    .unwrap_or_default();
                format!(
                    "super::{}::{}",
                    module.to_snake_case(),
                    name.to_upper_camel_case()
                )
            }
            (other, ..) => bail!("the host has no binding for a WIT {}", other.as_str()),
        },
    )
}

fn optional(resolve: &Resolve, kind: Option<Type>) -> Result<String> {
    kind.map_or(Ok("()".to_owned()), |kind| rust_type(resolve, kind))
}

fn tuple(resolve: &Resolve, items: impl IntoIterator<Item = Type>) -> Result<String> {
    let items = items
        .into_iter()
        .map(|item| Ok(rust_type(resolve, item)? + ","));
    Ok(format!("({})", items.collect::<Result<String>>()?))
}

fn owns_memory(resolve: &Resolve, kind: &TypeDefKind) -> bool {
    let owns = |kind: &Type| match kind {
        Type::Id(id) => owns_memory(resolve, &resolve.types[*id].kind),
        other => *other == Type::String,
    };
    match kind {
        TypeDefKind::List(_) => true,
        TypeDefKind::Type(item) | TypeDefKind::Option(item) => owns(item),
        TypeDefKind::Tuple(items) => items.types.iter().any(owns),
        TypeDefKind::Result(result) => result.ok.iter().chain(&result.err).any(owns),
        TypeDefKind::Record(record) => record.fields.iter().any(|field| owns(&field.ty)),
        TypeDefKind::Variant(variant) => variant.cases.iter().flat_map(|case| &case.ty).any(owns),
        _ => false,
    }
}
