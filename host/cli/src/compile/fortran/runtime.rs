//! flang's runtime and OpenMP's module, built for Wasm from LLVM's sources.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use super::{
    flang::{self, Flang, NOT_SET_UP},
    retarget,
};
use crate::{
    compile::{
        Driver, Language, parallel,
        sysroot::{Patch, apply},
        toolchain::{object_name, subfolder},
    },
    packages::{Origin, Package},
    progress,
    store::{self, Store},
    tree,
    waiting::run_quietly,
};

const LLVM: Package = Package {
    file: "llvm-toolchain-22_22.1.8.orig.tar.xz",
    sha256: "b49b9277aef97616320b2da259e1f8174c65b0ce2fbe2e8629644a97693402fe",
    origin: Origin::Debian {
        suite: "bookworm-security",
        name: "llvm-toolchain-22",
    },
};
const SOURCES: &[&str] = &["flang-rt/lib/runtime", "flang/lib/Decimal"];
const OTHER_PARTS: &[&str] = &[
    "flang-rt/include",
    "flang/include",
    "flang/module",
    "openmp/module",
];

/// What OpenMP's build would put into its module and its include file.
#[rustfmt::skip]
const OPENMP_SETTINGS: &[(&str, &str)] = &[
    ("@LIBOMP_OMP_YEAR_MONTH@", "201611"), ("@LIBOMP_VERSION_MAJOR@", "5"), ("@LIBOMP_VERSION_MINOR@", "0"),
    ("@LIBOMP_VERSION_BUILD@", "0"), ("@LIBOMP_BUILD_DATE@", "none"),
];

#[rustfmt::skip]
const FLAGS: &[&str] = &[
    "-c", "-O2", "-fno-unroll-loops", "-w", "-DNDEBUG", "-DFLANG_LITTLE_ENDIAN=1", "-I.", "-Iflang-rt/include", "-Iflang/include",
];
const CXX_FLAGS: &[&str] = &["-std=c++17", "-fno-exceptions", "-fno-rtti"];
/// As `config.h`.
const CONFIGURATION: &str = "#define HAVE_STRERROR_R 1\n#define HAVE_DECL_STRERROR_S 0\n";

#[rustfmt::skip]
const PATCHES: &[Patch] = &[
    // This flang has no REAL(16), and building for it would take minutes.
    ("flang/include/flang/Common/float128.h", "#if LDBL_MANT_DIG == 113", "#if 0"),
    // On Wasm a result that is a structure is one more argument.
    ("flang-rt/lib/runtime/complex-reduction.c", "struct cpptype RTNAME(CPP_NAME(name))", "void RTNAME(CPP_NAME(name))"),
    // Wasm checks the arguments of each call.
    ("flang-rt/lib/runtime/complex-reduction.h", "int line, int dim /*=0*/, \\\n      const struct CppDescriptor *mask /*=NULL*/\n#define DOT_PRODUCT_ARG_NAMES x, y, source, line, dim, mask",
        "int line\n#define DOT_PRODUCT_ARG_NAMES x, y, source, line"),
    ("flang-rt/lib/runtime/complex-reduction.h", "const struct CppDescriptor *y, \\\n      const char *source, int line, int dim /*=0*/, \\\n      const struct CppDescriptor *mask /*=NULL*/, const T",
        "const char *source, int line, int dim, const struct CppDescriptor *mask, const T"),
    ("flang-rt/lib/runtime/complex-reduction.h", "operation, x, y, source", "operation, x, source"),
    // It takes GNU's `strerror_r` for POSIX's.
    ("flang-rt/lib/runtime/execute.cpp", "strerror_r(errno, err_buffer, sizeof(err_buffer)) != 0", "!std::strcpy(err_buffer, \"no shell\")"),
    ("flang-rt/lib/runtime/extensions.cpp", "#elif _POSIX_C_SOURCE >= 1 ||", "#elif 1 ||"),
    // Wasm has no such flags, and asking for them prints a note. This flang has no wider reals.
    ("flang-rt/lib/runtime/stop.cpp", "    DescribeIEEESignaledExceptions();", ""),
    ("flang-rt/lib/runtime/numeric.cpp", "#if LDBL_MANT_DIG < 64 ||", "#if 1 ||"),
    // Nothing that a rank has printed may be lost when the job is stopped.
    ("flang-rt/lib/runtime/file.cpp", "isTerminal_ = fd == 2 ||", "isTerminal_ = fd != 0 ||"),
    // Trying to write would stop a job that may only read the file.
    ("flang-rt/lib/runtime/file.cpp", "    if (!action) {\n      // Try to open read/write", "\
        if (!action && !(flags & (O_EXCL | O_TRUNC)) && ::access(path_.get(), W_OK) &&\n\
            (status == OpenStatus::Old || !::access(path_.get(), R_OK))) action = Action::Read, flags = 0;\n\
        if (!action) {\n// Try to open read/write"),
    // The rest makes programs print as with gfortran. The formats are in `guest-sdk/fortran/src/list_output.c`.
    ("flang-rt/lib/runtime/environment.cpp", "LineLengthLimit = 79;", "LineLengthLimit = 1 << 30, noStopMessage = true;"),
    ("flang-rt/lib/runtime/stop.cpp", "\"Fortran %s\", isErrorStop", "\"%s\", isErrorStop"),
    ("flang-rt/lib/runtime/stop.cpp", "stderr, \": code %d\\n\"", "stderr, \" %d\""),
    ("flang-rt/lib/runtime/stop.cpp", "stderr, \"%.*s\\n\"", "stderr, \"STOP %.*s\\n\""),
    ("flang-rt/lib/runtime/stop.cpp", "stderr, \"Fortran %s: %.*s\\n\"", "stderr, \"%s %.*s\\n\""),
    ("flang-rt/lib/runtime/edit-output.cpp", "// In output statement, add a space", "\
        extern \"C\" int wasmpi_list_integer(char *, int, long long), wasmpi_list_real(char *, int, double, int);\n\
        #define VALUE *reinterpret_cast<const std::conditional_t<KIND == 4, float, double> *>(&x_)\n\
        #define LIST_ITEM(io, format, ...) \\\n\
        if (auto *list{io.template get_if<ListDirectedStatementState<Direction::Output>>()}) { \\\n\
          char text[64]; int length{wasmpi_list_##format(text, KIND, __VA_ARGS__)}; \\\n\
          return !length || (list->EmitLeadingSpaceOrAdvance(io, length) && EmitAscii(io, text, length)); }\n\
        // In output statement, add a space"),
    ("flang-rt/lib/runtime/edit-output.cpp", "bool isSigned) {\n  AddSpaceBeforeCharacter(io);",
        "bool isSigned) {\nif (KIND <= 8) LIST_ITEM(io, integer, n)\nAddSpaceBeforeCharacter(io);"),
    ("flang-rt/lib/runtime/edit-output.cpp", "  const DataEdit *editPtr{&edit};", "\
        if ((KIND == 4 || KIND == 8) && !(edit.modes.editingFlags & decimalComma))\n\
          LIST_ITEM(io_, real, VALUE,\n\
            (edit.descriptor == DataEdit::ListDirectedRealPart) + 2 * (edit.descriptor == DataEdit::ListDirectedImaginaryPart))\n\
        if ((KIND == 4 || KIND == 8) && edit.descriptor == 'G' && edit.width == 0 && !edit.digits && !edit.modes.editingFlags) {\n\
          char text[64]; return EmitAscii(io_, text, wasmpi_list_real(text, KIND, VALUE, 3)); }\n\
        const DataEdit *editPtr{&edit};"),
];

/// The built runtime.
pub(super) struct Runtime {
    folder: PathBuf,
}

impl Runtime {
    fn entry_name(driver: &Driver) -> String {
        let recipe = (objects_key(driver, |_| true), OPENMP_SETTINGS, Flang::key());
        driver.toolchain.name("flang-rt", recipe)
    }

    pub(super) fn find(driver: &Driver) -> Result<Self> {
        let folder = Store::data()?.find(&Self::entry_name(driver));
        Ok(Self {
            folder: folder.context(NOT_SET_UP)?,
        })
    }

    pub(super) fn install(driver: &Driver, flang: &Flang, sources: Option<&Path>) -> Result<()> {
        Store::data()?.entry(&Self::entry_name(driver), |folder| {
            let runtime = Self {
                folder: folder.to_owned(),
            };
            let source = patched_source(sources)?;
            let workspace = Store::cache("c")?.workspace()?;
            let objects = subfolder(workspace.path(), "objects")?;
            runtime.build_modules(driver, flang, &source, workspace.path(), &objects)?;
            build_objects(driver, &source, &objects)?;
            driver.toolchain.archive(&objects, &runtime.archive())
        })?;
        Ok(())
    }

    pub(super) fn archive(&self) -> PathBuf {
        self.folder.join("libflang_rt.a")
    }

    /// Of what decides the modules.
    pub(super) fn key(&self) -> Option<&std::ffi::OsStr> {
        self.folder.file_name()
    }

    pub(super) fn modules(&self) -> PathBuf {
        self.folder.join("include")
    }

    fn build_modules(
        &self,
        driver: &Driver,
        flang: &Flang,
        source: &Path,
        workspace: &Path,
        objects: &Path,
    ) -> Result<()> {
        let modules = subfolder(&self.folder, "include")?;
        for (file, folder) in [("omp_lib.F90", workspace), ("omp_lib.h", &modules)] {
            let template = fs::read_to_string(source.join(format!("openmp/module/{file}.var")))?;
            let fill = |text: String, (name, value): &(&str, &str)| text.replace(name, value);
            fs::write(
                folder.join(file),
                OPENMP_SETTINGS.iter().fold(template, fill),
            )?;
        }
        let header = "ISO_Fortran_binding.h";
        tree::copy(
            &source.join("flang/include/flang").join(header),
            &modules.join(header),
        )?;
        let mut front_end = flang.command(None);
        front_end.args(["-fsyntax-only", "-w", "-J"]).arg(&modules);
        run_quietly(front_end.arg(workspace.join("omp_lib.F90")))?;
        // It is the one intrinsic module with data.
        let mut front_end = flang.command(None);
        front_end.args(["-cpp", "-w", "-J"]).arg(workspace);
        compile_module(
            driver,
            &mut front_end,
            &source.join("flang/module/iso_fortran_env_impl.f90"),
            objects,
        )?;
        Ok(())
    }
}

/// Compiles one of the toolchain's own Fortran files into the folder `objects`.
pub(super) fn compile_module(
    driver: &Driver,
    front_end: &mut Command,
    file: &Path,
    objects: &Path,
) -> Result<()> {
    let object = objects
        .join(file.file_name().unwrap_or_default())
        .with_extension("o");
    let unit = object.with_extension("ll");
    run_quietly(flang::emitting(front_end, file, &unit))?;
    retarget::in_place(&unit)?;
    let mut clang = driver.toolchain.clang(Language::C);
    run_quietly(
        clang
            .args(["-c", "-O2", "-w"])
            .arg(&unit)
            .arg("-o")
            .arg(object),
    )?;
    Ok(fs::remove_file(unit)?)
}

/// The parts of LLVM that are used.
pub(super) fn patched_source(sources: Option<&Path>) -> Result<PathBuf> {
    let name = format!("flang-rt-{}", store::key((LLVM, CONFIGURATION, PATCHES)));
    Store::cache("sources")?.entry(&name, |folder| {
        let mut tar = Command::new("tar");
        tar.args([
            "--no-same-owner",
            "--strip-components=1",
            "--wildcards",
            "-xf",
        ])
        .arg(LLVM.fetch(sources)?);
        tar.args(
            SOURCES
                .iter()
                .chain(OTHER_PARTS)
                .map(|part| format!("llvm-toolchain-22_22.1.8/{part}")),
        );
        progress::while_showing("Unpacking Fortran's runtime", || {
            run_quietly(tar.current_dir(folder))
        })?;
        for patch in PATCHES {
            apply(patch, &folder.join(patch.0), &folder.join(patch.0))?;
        }
        Ok(fs::write(folder.join("config.h"), CONFIGURATION)?)
    })
}

/// Of what decides the objects whose sources are `wanted`.
fn objects_key(driver: &Driver, wanted: impl Fn(&Path) -> bool) -> String {
    let applies = |(file, ..): &&Patch| file.ends_with(".h") || wanted(Path::new(file));
    let patches: Vec<_> = PATCHES.iter().filter(applies).collect();
    store::key((
        LLVM,
        FLAGS,
        CXX_FLAGS,
        CONFIGURATION,
        patches,
        driver.sysroot.key(),
    ))
}

fn build_objects(driver: &Driver, source: &Path, objects: &Path) -> Result<()> {
    let mut files = Vec::new();
    for part in SOURCES {
        files.extend(
            tree::files(&source.join(part))?
                .iter()
                .map(|file| Path::new(part).join(file)),
        );
    }
    // Ours takes its place.
    files.retain(|file| !file.ends_with("random.cpp"));
    let files: Vec<_> = files
        .iter()
        .filter_map(|file| Some((file, Language::of(file)?)))
        .collect();
    // Objects are kept one by one, so that a build that was interrupted goes on.
    let cache = Store::cache("objects")?;
    parallel::for_each(
        "Building Fortran's runtime, once",
        &files,
        |&(file, language)| {
            let name = driver.toolchain.name(
                "object",
                (objects_key(driver, |patched| patched == file), file),
            );
            let entry = cache.entry(&name, |entry| {
                let mut compiler = driver.toolchain.clang(language);
                compiler.current_dir(source).args(FLAGS);
                compiler.args(CXX_FLAGS.iter().filter(|_| language == Language::Cxx));
                compiler.arg("-isystem").arg(driver.library.shim_headers());
                compiler.args(driver.sysroot.header_flags(language));
                run_quietly(compiler.arg(file).arg("-o").arg(entry.join("o")))
            })?;
            tree::copy(&entry.join("o"), &objects.join(object_name(file)))
        },
    )
}
