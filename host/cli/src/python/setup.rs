//! `wasmpi setup --python`: follows the recipes, and then runs the module that they make, to compile
//! its library and to take the image that ranks start from.

use std::{
    env,
    ffi::OsString,
    fs,
    io::{self, IsTerminal},
    panic,
    path::{Path, PathBuf},
    process::Command,
    thread,
};

use anyhow::{Context, Result};
use tempfile::TempDir;
use wasmpi_runtime::COMMANDS_RESOURCE;

use super::{
    HOME,
    module::Parts,
    recipes::{self, CPYTHON_OBJECTS, LINKED, MPI4PY_OBJECTS, NUMPY_OBJECTS, Recipe, SDK},
};
use crate::{
    platform, progress,
    store::{self, Store},
    waiting::run_quietly,
};

const MODULE: &str = "python.wasm";
const LIBRARY_RESOURCE: &str = "python-library";
const COMMANDS: &[u8] = b"python\npython3\n*.py\n";
/// Fails, with a message, on a machine that could not finish the recipes.
const PREREQUISITES: &str = "\
import shutil, sys
missing = [tool for tool in ('make', 'tar', 'xz', 'ar') if not shutil.which(tool)]
if sys.version_info < (3, 11): missing.append('Python 3.11 or later')
sys.exit('this machine lacks ' + ', '.join(missing) if missing else 0)";

fn entry_name() -> String {
    let key = store::key((LINKED.entry_name(), recipes::files(&SDK, &["runtime"])));
    format!("python-{key}")
}

/// The path of the Python module.
pub(super) fn installed() -> Result<PathBuf> {
    let entry = Store::data()?.find(&entry_name());
    let entry = entry.context("Python is not set up\nhelp: run `wasmpi setup --python`")?;
    Ok(entry.join(MODULE))
}

/// It needs the C compiler. `sources` is a folder with the packages, if they are not to be downloaded.
pub(crate) fn setup(sources: Option<&Path>) -> Result<()> {
    Store::data()?.entry(&entry_name(), |folder| {
        let module = Builder::new(sources)?.module()?;
        let path = folder.join(MODULE);
        fs::write(&path, module).with_context(|| format!("cannot write {}", path.display()))
    })?;
    eprintln!("Python is ready");
    Ok(())
}

struct Builder<'a> {
    cache: Store,
    sources: Option<&'a Path>,
    /// It has the Python SDK in `sdk`, and the wrappers in `bin`.
    tools: TempDir,
}

impl<'a> Builder<'a> {
    fn new(sources: Option<&'a Path>) -> Result<Self> {
        run_quietly(Command::new("python3").args(["-c", PREREQUISITES]))
            .context("cannot build Python; `wasmpi setup --from FILE` takes it ready-made")?;
        let cache = Store::cache("python")?;
        let tools = cache.workspace()?;
        fs::create_dir(tools.path().join("sdk"))?;
        SDK.extract(tools.path().join("sdk"))?;
        let mut wasmpi = Command::new(platform::own_path()?);
        run_quietly(wasmpi.arg("wrappers").arg(tools.path().join("bin")))?;
        Ok(Self {
            cache,
            sources,
            tools,
        })
    }

    fn module(&self) -> Result<Vec<u8>> {
        self.fetch(&LINKED)?;
        let linked = self.make(&LINKED)?;
        let mut parts =
            Parts::of(&fs::read(linked.join(MODULE))?).context("cannot use the linked module")?;
        let sources = linked.join("library");
        let compiler = recipes::files(&SDK, &["runtime/_wasmpi_runtime/library.py"]);
        let projects =
            [CPYTHON_OBJECTS, NUMPY_OBJECTS, MPI4PY_OBJECTS].map(|part| part.entry_name());
        let name = format!("library-{}", store::key((projects, compiler)));
        let library = self.cache.entry(&name, |output| {
            announced("Compiling Python's library", || {
                self.run_step("library", &parts.join(&[]), &sources, output)
            })
        })?;
        let library = fs::read(library.join("library.zip"))?;
        let resources = [
            (LIBRARY_RESOURCE, &library[..]),
            (COMMANDS_RESOURCE, COMMANDS),
        ];
        let output = self.cache.workspace()?;
        announced("Importing NumPy for all later jobs", || {
            self.run_step("image", &parts.join(&resources), &sources, output.path())
        })?;
        parts.memory = fs::read(output.path().join("image"))?;
        Ok(parts.join(&resources))
    }

    /// Gets what is still to be built from, so that a missing package does not waste minutes.
    fn fetch(&self, recipe: &Recipe) -> Result<()> {
        if self.cache.find(&recipe.entry_name()).is_none() {
            (recipe.earlier.iter()).try_for_each(|earlier| self.fetch(earlier))?;
            for (_, package) in recipe.packages {
                package.fetch(self.sources)?;
            }
        }
        Ok(())
    }

    /// The output of `recipe`. The earlier ones run side by side, since each has long serial parts.
    fn make(&self, recipe: &Recipe) -> Result<PathBuf> {
        self.cache.entry(&recipe.entry_name(), |output| {
            let mut paths = vec![("output", output.to_owned()), ("sdk", self.sdk())];
            thread::scope(|scope| {
                let start = |earlier: &&'static Recipe| {
                    let earlier = *earlier;
                    let make = move || self.make(earlier).map(|made| (earlier.name, made));
                    thread::Builder::new().spawn_scoped(scope, make)
                };
                for started in Vec::from_iter(recipe.earlier.iter().map(start)) {
                    paths.push(
                        started?
                            .join()
                            .unwrap_or_else(|cause| panic::resume_unwind(cause))?,
                    );
                }
                anyhow::Ok(())
            })?;
            for (name, package) in recipe.packages {
                paths.push((name, package.fetch(self.sources)?));
            }
            announced(recipe.activity, || self.follow(recipe, &paths))
        })
    }

    fn follow(&self, recipe: &Recipe, paths: &[(&str, PathBuf)]) -> Result<()> {
        let workspace = self.cache.workspace()?;
        let mut python = Command::new("python3");
        python.arg(self.sdk().join(format!("recipes/{}.py", recipe.name)));
        for (name, path) in paths {
            python.arg(OsString::from_iter([
                name.as_ref(),
                "=".as_ref(),
                path.as_os_str(),
            ]));
        }
        let searched = env::var_os("PATH").unwrap_or_default();
        let searched = [self.tools.path().join("bin")]
            .into_iter()
            .chain(env::split_paths(&searched));
        python.env("PATH", env::join_paths(searched)?);
        // These are meant for a native compiler.
        for variable in [
            "CFLAGS",
            "CXXFLAGS",
            "CPPFLAGS",
            "LDFLAGS",
            "LIBS",
            "CXX",
            "CPP",
            "CPATH",
            "C_INCLUDE_PATH",
            "CPLUS_INCLUDE_PATH",
        ] {
            python.env_remove(variable);
        }
        run_quietly(python.current_dir(&workspace))
    }

    /// Has `module` run a step of its runtime on the `library`'s sources.
    fn run_step(&self, step: &str, module: &[u8], library: &Path, output: &Path) -> Result<()> {
        let workspace = self.cache.workspace()?;
        fs::write(workspace.path().join(MODULE), module)?;
        let mut wasmpi = Command::new(platform::own_path()?);
        wasmpi.args(["run", "--nodes=1", "--no-files"]);
        for (option, folder, name) in [
            ("--dir-ro", library, "library"),
            ("--dir-ro", &self.sdk().join("runtime"), "runtime"),
            ("--dir", output, "output"),
        ] {
            let mut grant = folder.as_os_str().to_owned();
            grant.push(format!("::{HOME}/{name}"));
            wasmpi.arg(option).arg(grant);
        }
        wasmpi.arg(MODULE).arg(format!("_wasmpi_runtime.{step}"));
        run_quietly(wasmpi.current_dir(&workspace))
    }

    fn sdk(&self) -> PathBuf {
        self.tools.path().join("sdk")
    }
}

fn announced(activity: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
    // A log has no spinner, and minutes without a word would look like a hang.
    if !io::stderr().is_terminal() {
        eprintln!("{activity}");
    }
    progress::while_showing(activity, work).with_context(|| format!("{activity} failed"))
}
