//! `wasmpi debug`: starts gdb, and a job each time that it connects.

mod gdb;

use std::{
    env,
    fs::{File, Permissions},
    io::{self, IsTerminal},
    os::{
        fd::{AsFd, OwnedFd},
        unix::{fs::PermissionsExt, net::UnixListener},
    },
    path::{Path, PathBuf},
    process::{Command, ExitCode},
    sync::Mutex,
    thread,
    time::Instant,
};

use anyhow::{Context, Result, anyhow, ensure};
use wasmpi_runtime::{Application, Debugger, Plan, SymbolFile};

use self::gdb::Gdb;
use crate::{compile, platform, progress, python, run, waiting::Waiting};

/// Without the last, clang would leave `std::string` to the C++ library, which has no DWARF.
const SOURCE_FLAGS: [&str; 3] = ["-g", "-O0", "-fstandalone-debug"];

#[derive(clap::Args)]
#[group(id = "debugging")]
pub(crate) struct Options {
    /// The rank that gdb controls
    #[arg(long, value_name = "RANK", default_value_t = 0)]
    rank: u32,

    /// What the program reads as its standard input [default: the terminal, for --rank 0]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,

    /// The command that starts gdb, such as 'gdb -tui'
    #[arg(long, value_name = "COMMAND")]
    gdb: Option<String>,

    /// Be the job: run this module for the rank's program, with gdb on standard input
    #[arg(long, hide = true)]
    serve: Option<PathBuf>,

    #[command(flatten)]
    job: run::Options,
}

/// What makes a job a debugged one.
pub(crate) struct Attachment {
    pub(crate) debugger: Debugger,
    rank: u32,
    /// The one that gdb has the symbols of.
    module: PathBuf,
}

impl Attachment {
    pub(crate) fn apply(&'static self, plan: &mut Plan) -> Result<()> {
        plan.debugger = Some(&self.debugger);
        application_of(self.rank, plan)?.path = self.module.clone();
        Ok(())
    }
}

pub(crate) fn main(options: Options) -> Result<ExitCode> {
    let Some(module) = options.serve.clone() else {
        wasmpi_runtime::catch_signals();
        let status = debug(&options);
        wasmpi_runtime::pass_on_signal();
        return status;
    };
    wasmpi_runtime::leave_interrupts_to_debugger();
    let socket = io::stdin().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdin(options.open_input()?)?;
    let attachment = Box::leak(Box::new(Attachment {
        debugger: Debugger::new(options.rank, socket.into())?,
        rank: options.rank,
        module,
    }));
    Ok(run::main(options.job, run::Kind::Debug(attachment)))
}

impl Options {
    /// Another rank than the debugged one would take what is typed at gdb's prompt.
    fn open_input(&self) -> Result<File> {
        let has_terminal = self.rank == 0 && io::stdout().is_terminal();
        let terminal = has_terminal.then(|| File::open("/dev/tty").ok()).flatten();
        match (&self.input, terminal) {
            (Some(path), _) => {
                File::open(path).with_context(|| format!("cannot read {}", path.display()))
            }
            (None, Some(terminal)) => Ok(terminal),
            (None, None) => Ok(File::open("/dev/null")?),
        }
    }
}

fn debug(options: &Options) -> Result<ExitCode> {
    let mut plan = options.job.debugged_plan(Instant::now())?;
    options.open_input()?;
    let gdb = Gdb::find(options.gdb.as_deref())?;
    // Whoever can connect to the socket in it has the rank's memory.
    let mut private = tempfile::Builder::new();
    let private = private.permissions(Permissions::from_mode(0o700));
    let folder = (private.tempdir()).context("cannot make a temporary folder")?;
    let application = application_of(options.rank, &mut plan)?.clone();
    let module = module_of(&application, &plan, folder.path())?;
    let name = application.path.display();
    let symbols = SymbolFile::of(&module).map_err(|error| anyhow!("{name} {error}"))?;
    if !symbols.has_variables && module == application.path {
        eprintln!(
            "warning: {name} does not describe its variables\nhelp: build it with -g -O0, or give its source"
        );
    }
    let socket = folder.path().join("socket");
    let listener = UnixListener::bind(&socket)
        .with_context(|| format!("cannot listen on {}", socket.display()))?;
    let mut gdb = gdb.command(&symbols, options.rank, &socket)?;

    static JOB: Mutex<()> = Mutex::new(());
    wasmpi_runtime::leave_interrupts_to_debugger();
    thread::Builder::new().spawn(move || {
        for connection in listener.incoming().map_while(Result::ok) {
            let _running = JOB.lock();
            if let Err(error) = run_job(&module, connection.into()) {
                eprintln!("error: cannot start the job: {error:#}");
            }
        }
    })?;
    let status = Waiting::until(None).status(&mut gdb)?;
    // A job ends when gdb does, unless that has detached.
    let _ended = JOB.lock();
    Ok(ExitCode::from(status.code().unwrap_or(1) as u8))
}

fn application_of(rank: u32, plan: &mut Plan) -> Result<&mut Application> {
    let last = plan.world_size() - 1;
    let index = plan.application_of(rank).with_context(|| {
        format!("--rank: rank {rank} is not in this job, whose ranks are 0 to {last}")
    })?;
    Ok(&mut plan.applications[index])
}

/// Compiles a source into `folder`, without the optimiser.
fn module_of(application: &Application, plan: &Plan, folder: &Path) -> Result<PathBuf> {
    let source = &application.path;
    ensure!(
        python::script_of(application).is_none(),
        "gdb debugs C, C++, Fortran and Rust, but not Python"
    );
    if !compile::is_source(source) {
        return Ok(source.clone());
    }
    let readable = run::readable(plan);
    let bounds = compile::Bounds {
        deadline: None,
        readable: &readable,
    };
    let (module, flags) = (folder.join("program.wasm"), SOURCE_FLAGS.map(String::from));
    let sources = std::slice::from_ref(source);
    let build = || compile::build(Path::new("."), sources, &flags, &bounds, false, &module);
    eprint!("{}", progress::while_showing("Compiling for gdb", build)?);
    Ok(module)
}

/// Runs this command line again as the job, to its end.
fn run_job(module: &Path, connection: OwnedFd) -> Result<()> {
    let mut job = Command::new(platform::own_path()?);
    job.args(["debug", "--serve"]).arg(module);
    let mut child = job.args(env::args_os().skip(2)).stdin(connection).spawn()?;
    // gdb sees the connection close only if no copy of it stays here.
    drop(job);
    child.wait()?;
    Ok(())
}
