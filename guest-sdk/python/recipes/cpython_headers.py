"""Configures CPython, for the headers that extensions need and the answers of `configure`."""

import os
import shutil
from pathlib import Path

from recipe import C_FLAGS, given, patch, run, unpack, write_script


def configure(source: Path) -> None:
    """Runs `configure`, which takes what it can from `config.cache`."""
    # Our C library has all of these.
    emulations = (
        "-lwasi-emulated-signal -lwasi-emulated-getpid -lwasi-emulated-process-clocks"
    )
    patch(source / "configure", emulations, "")
    # It asks for a native Python of its own version, which no target that we make would run.
    native = write_script(source / "native-python", "echo 3.13")
    os.environ["CONFIG_SITE"] = "Tools/wasm/config.site-wasm32-wasi"
    run(
        "./configure",
        "--config-cache",
        "--host=wasm64-unknown-wasi",
        f"--build={run('./config.guess', folder=source).strip()}",
        f"--with-build-python={native}",
        "--prefix=/python",
        "--with-pymalloc",
        "--disable-test-modules",
        "--disable-ipv6",
        "--without-ensurepip",
        "--without-mimalloc",
        "--without-pkg-config",
        "CC=mpicc",
        f"OPT={' '.join(C_FLAGS)}",
        folder=source,
    )


def main() -> None:
    source, output = unpack("cpython"), given("output")
    configure(source)
    shutil.copytree(source / "Include", output / "include")
    shutil.copy(source / "pyconfig.h", output / "include")
    shutil.copy(source / "config.cache", output)


if __name__ == "__main__":
    main()
