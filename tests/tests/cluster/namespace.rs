//! Network namespaces, which stand for separate hosts and keep all traffic inside the test.

use std::{ffi::OsStr, process::Command};

use wasmpi_tests::{Execute, Running};

/// It lasts until this is dropped and its last process has ended.
pub(crate) struct Namespace(Running);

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
