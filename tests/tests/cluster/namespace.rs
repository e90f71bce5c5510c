//! Network namespaces, which stand for separate hosts and keep all traffic inside the test.

use std::{
    ffi::OsStr,
    fs,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};
use wasmpi_tests::{Execute, Running};

/// Dropping it ends every process inside, also those that launchers put in sessions of their own.
pub(crate) struct Namespace(Running);

impl Drop for Namespace {
    fn drop(&mut self) {
        for (process, _) in self.processes() {
            // It may end by itself in between, which is as good.
            let _ = kill_process(process, Signal::KILL);
        }
    }
}

impl Namespace {
    pub(crate) fn new() -> Self {
        let mut holder = Command::new("unshare")
            .args(["--net", "sh", "-c", "echo made; exec sleep 1h"])
            .start();
        holder.wait_for_output("made");
        let namespace = Self(holder);
        namespace.ip("link set lo up");
        namespace
    }

    /// The words that make the rest of a command line run inside.
    pub(crate) fn prefix(&self) -> [String; 2] {
        [
            "nsenter".to_owned(),
            format!("--net=/proc/{}/ns/net", self.0.id()),
        ]
    }

    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let [nsenter, target] = self.prefix();
        let mut command = Command::new(nsenter);
        command.arg(target).arg(program);
        command
    }

    #[track_caller]
    pub(crate) fn ip(&self, words: &str) -> String {
        self.command("ip")
            .args(words.split(' '))
            .finish()
            .assert_ok()
            .stdout
            .clone()
    }

    /// Joins the two by a cable whose ends are both called `name`, at `SUBNET.1` and `SUBNET.2`.
    pub(crate) fn wire(&self, other: &Self, name: &str, subnet: &str) {
        self.ip(&format!(
            "link add {name} type veth peer name {name} netns {}",
            other.0.id()
        ));
        for (end, host) in [(self, 1), (other, 2)] {
            end.ip(&format!("address add {subnet}.{host}/24 dev {name}"));
            end.ip(&format!("link set {name} up"));
        }
    }

    /// The live processes inside, each with its command line.
    pub(crate) fn processes(&self) -> Vec<(Pid, String)> {
        let namespace_of = |id: u32| fs::read_link(format!("/proc/{id}/ns/net")).ok();
        let own = namespace_of(self.0.id()).expect("the holder is alive");
        let describe = |entry: fs::DirEntry| {
            let id: u32 = entry.file_name().to_str()?.parse().ok()?;
            namespace_of(id).filter(|namespace| *namespace == own)?;
            let line = fs::read_to_string(entry.path().join("cmdline")).ok()?;
            Some((Pid::from_raw(id.cast_signed())?, line.replace('\0', " ")))
        };
        fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(describe)
            .collect()
    }

    /// Waits until no process inside has `text` in its command line.
    #[track_caller]
    pub(crate) fn assert_rid_of(&self, text: &str) {
        let deadline = Instant::now() + Duration::from_secs(30);
        while let Some(left) = self
            .processes()
            .iter()
            .find(|(_, line)| line.contains(text))
        {
            assert!(Instant::now() < deadline, "{left:?} was left behind");
            thread::sleep(Duration::from_millis(10));
        }
    }

    /// The local address of each of its TCP and UDP sockets.
    pub(crate) fn sockets(&self) -> Vec<String> {
        let listing = self
            .command("ss")
            .args(["-Htuan", "exclude", "time-wait"])
            .finish();
        let address = |line: &str| {
            line.split_whitespace()
                .nth(4)
                .unwrap()
                .rsplit_once(':')
                .unwrap()
                .0
                .to_owned()
        };
        listing.assert_ok().stdout.lines().map(address).collect()
    }
}
