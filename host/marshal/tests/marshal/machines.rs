//! The machine profiles against real compilers: `profile.c` is built for each machine and run in QEMU.

use std::process::Command;

use wasmpi_marshal::Buffer;

use crate::support::{contents, emulating, hex, holding, named};

fn output(command: &mut Command) -> String {
    let output = command.output();
    let output =
        output.unwrap_or_else(|error| panic!("{command:?}: {error}; run `cargo xtask setup`"));
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Debian's mips predates IEEE 754-2008, and marks a quiet NaN with the opposite bit. wasmpi's marks
/// it as every other machine does, so there the two agree only on what is a NaN.
fn is_nan(big_endian: &[u8]) -> bool {
    big_endian
        .try_into()
        .is_ok_and(|bytes| f32::from_be_bytes(bytes).is_nan())
        || big_endian
            .try_into()
            .is_ok_and(|bytes| f64::from_be_bytes(bytes).is_nan())
}

fn assert_profile_is_true(machine: &str) {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("profile");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/marshal/profile.c");
    let mut gcc = Command::new(format!("{machine}-linux-gnu-gcc"));
    output(
        gcc.args(["-static", "-Wall", "-Wextra", "-Werror", source, "-o"])
            .arg(&program),
    );
    let lines = output(Command::new(format!("qemu-{machine}")).arg(&program));
    assert!(lines.lines().count() >= 100, "{lines}");

    let codec = emulating(machine);
    for line in lines.lines() {
        let fields: Vec<_> = line.split(' ').collect();
        let (relation, datatype, native, wasm) =
            (fields[0], named(fields[1]), hex(fields[2]), hex(fields[3]));
        let sent = contents(&codec.outgoing(holding(&wasm, datatype)).unwrap().0);
        let received = Buffer::scratch(1, datatype);
        let error = codec
            .deliver(native[..].into(), codec.wire(), &received)
            .error;
        assert_eq!(
            error.map(|error| error.class()),
            (relation == "!").then_some(59),
            "{line}"
        );

        if machine == "mips"
            && ["FLOAT", "DOUBLE", "LONG_DOUBLE"].contains(&fields[1])
            && is_nan(&native)
        {
            let returned = contents(&codec.outgoing(received).unwrap().0);
            assert!(is_nan(&sent) && is_nan(&returned), "{line}");
            continue;
        }
        assert!(
            relation == "!" || sent == native,
            "{line}: sent {sent:02x?}"
        );
        assert!(
            relation == "<" || contents(&received) == wasm,
            "{line}: received {:02x?}",
            contents(&received)
        );
    }
}

#[test]
fn x86_64() {
    assert_profile_is_true("x86_64");
}

#[test]
fn aarch64() {
    assert_profile_is_true("aarch64");
}

#[test]
fn s390x() {
    assert_profile_is_true("s390x");
}

#[test]
fn mips() {
    assert_profile_is_true("mips");
}
