//! Which addresses a job uses, and what happens when a cable is pulled.

use std::process::Command;

use wasmpi_tests::{Execute, binary};

use crate::{namespace::Namespace, nodes::*};

/// Two hosts on two networks.
fn hosts() -> [Namespace; 2] {
    let hosts = [Namespace::new(), Namespace::new()];
    hosts[0].wire(&hosts[1], "slow", "192.0.2");
    hosts[0].wire(&hosts[1], "fast", "198.51.100");
    hosts
}

/// One node of `chatter` in each of `hosts`.
fn launch(hosts: [&Namespace; 2], options: &str) -> Command {
    let mut command = mpiexec();
    for (index, host) in hosts.into_iter().enumerate() {
        command
            .args((index > 0).then_some(":"))
            .args(["-n", "1"])
            .args(host.prefix())
            .arg(binary());
        command = node_of(command, 1, options);
        command.args(scene("chatter"));
    }
    command
}

fn sockets_of(mut job: Command, host: &Namespace) -> Vec<String> {
    let mut job = job.start();
    job.wait_for_output("running");
    let sockets = host.sockets();
    // Unlike being killed, this makes mpiexec end its processes.
    job.signal(rustix::process::Signal::TERM);
    job.finish();
    sockets
}

#[test]
fn a_job_on_one_machine_opens_no_socket_and_a_launched_one_stays_on_loopback() {
    let [host, _other] = &hosts();
    let mut alone = node_of(host.command(binary()), 4, "");
    alone.args(scene("chatter"));
    assert_eq!(sockets_of(alone, host), [""; 0]);
    assert_eq!(sockets_of(launch([host, host], ""), host), ["127.0.0.1"; 2]);
}

#[test]
fn nodes_find_a_network_that_joins_them_or_use_the_one_that_is_named() {
    let [first, second] = &hosts();
    assert_eq!(
        sockets_of(launch([first, second], "--interface fast"), first),
        ["198.51.100.1"]
    );
    assert_eq!(
        sockets_of(launch([first, second], ""), first),
        ["192.0.2.1"]
    );
    second.ip("address flush dev slow");
    assert_eq!(
        sockets_of(launch([first, second], ""), first),
        ["198.51.100.1"]
    );
}

#[test]
fn a_node_without_the_named_interface_ends_the_job_at_once() {
    let [first, _second] = &hosts();
    let bare = Namespace::new();
    let finished = launch([first, &bare], "--interface fast --start-timeout 1h").finish();
    finished
        .assert_status(125)
        .assert_stderr_has("no network interface is called \"fast\"");
    finished.assert_stderr_has("node 1 has no address to be reached at");
}

#[test]
fn a_node_that_is_cut_off_ends_the_job_on_both_sides() {
    let hosts = hosts();
    let nodes = hosts
        .iter()
        .map(|host| node_of(host.command(binary()), 2, "--node-timeout 2s"));
    let nodes = running(start_at("192.0.2.1", 2, nodes.collect(), &scene("chatter")));
    hosts[1].ip("link set slow down");
    let finished = finish(nodes, 125);
    finished[0]
        .assert_stderr_has("lost node 1 (n1, ranks 2 and 3): nothing was heard from it for 2s");
    finished[1]
        .assert_stderr_has("lost node 0 (n0, ranks 0 and 1): nothing was heard from it for 2s");
}

#[test]
fn an_address_that_cannot_be_bound_is_left_out() {
    let [first, second] = &hosts();
    // It stays tentative while its link has no carrier.
    first.ip("link add unplugged type veth peer name other-end");
    first.ip("link set unplugged up");
    first.ip("address add 2001:db8::1/64 dev unplugged");
    assert_eq!(
        sockets_of(launch([first, second], ""), first),
        ["192.0.2.1"]
    );
}
