//! What is built for the Python module, and from what. Each recipe is a script in
//! `guest-sdk/python/recipes`, and what it makes is an entry of the cache.

use std::{
    env::consts::{ARCH, OS},
    path::Path,
};

use include_dir::{Dir, include_dir};

use crate::{
    embedded,
    packages::{Origin, Package},
    store,
};

pub(super) static SDK: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/python-sdk");
static C_SDK: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/c-sdk");

const fn debian(name: &'static str, file: &'static str, sha256: &'static str) -> Package {
    let origin = Origin::Debian {
        suite: "trixie",
        name,
    };
    Package {
        file,
        sha256,
        origin,
    }
}

const fn pypi(file: &'static str, sha256: &'static str) -> Package {
    let origin = Origin::PyPi;
    Package {
        file,
        sha256,
        origin,
    }
}

const CPYTHON: Package = debian(
    "python3.13",
    "python3.13_3.13.5.orig.tar.xz",
    "93e583f243454e6e9e4588ca2c2662206ad961659863277afcdb96801647d640",
);
const ZLIB: Package = debian(
    "zlib",
    "zlib_1.3.dfsg+really1.3.1.orig.tar.gz",
    "60dd315c07f616887caa029408308a018ace66e3d142726a97db164b3b8f69fb",
);
const NUMPY: Package = pypi(
    "numpy-2.4.6.tar.gz",
    "f3a3570c4a2a16746ac2c31a7c7c7b0c186b95ce902e33db6f28094ed7387dda",
);
const MPI4PY: Package = pypi(
    "mpi4py-4.1.2.tar.gz",
    "56860286dc45f20e8821e93cb06669e30462348bf866f685553fa4b712d58d02",
);
const CYTHON: Package = pypi(
    "cython-3.1.8-py3-none-any.whl",
    "f36368c1d7ea4003c52e9e93f3556074a631a6482f8a32e781cb073e211e4df9",
);
const NINJA: Package = match (OS.as_bytes(), ARCH.as_bytes()) {
    (b"macos", _) => pypi(
        "ninja-1.13.0-py3-none-macosx_10_9_universal2.whl",
        "fa2a8bfc62e31b08f83127d1613d10821775a0eb334197154c4d6067b7068ff1",
    ),
    (_, b"aarch64") => pypi(
        "ninja-1.13.0-py3-none-manylinux2014_aarch64.manylinux_2_17_aarch64.whl",
        "3d00c692fb717fd511abeb44b8c5d00340c36938c12d6538ba989fe764e79630",
    ),
    _ => pypi(
        "ninja-1.13.0-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
        "fb46acf6b93b8dd0322adc3a4945452a4e774b75b91293bafcc7b7f8e6517dfa",
    ),
};

pub(super) struct Recipe {
    /// That of its script, and of the argument by which later ones get its output.
    pub(super) name: &'static str,
    pub(super) activity: &'static str,
    pub(super) packages: &'static [(&'static str, Package)],
    pub(super) earlier: &'static [&'static Recipe],
    /// What else it reads of the Python SDK and of the C SDK, by the starts of the paths.
    own_files: &'static [&'static str],
    c_files: &'static [&'static str],
}

const CPYTHON_HEADERS: Recipe = Recipe {
    name: "cpython_headers",
    activity: "Configuring CPython",
    packages: &[("cpython", CPYTHON)],
    earlier: &[],
    own_files: &[],
    c_files: &["shims/include"],
};
pub(super) const CPYTHON_OBJECTS: Recipe = Recipe {
    name: "cpython_objects",
    activity: "Compiling CPython",
    packages: &[("cpython", CPYTHON), ("zlib", ZLIB)],
    earlier: &[&CPYTHON_HEADERS],
    own_files: &["recipes/cpython_shortcuts.py"],
    c_files: &[],
};
pub(super) const NUMPY_OBJECTS: Recipe = Recipe {
    name: "numpy_objects",
    activity: "Compiling NumPy",
    packages: &[("numpy", NUMPY), ("cython", CYTHON), ("ninja", NINJA)],
    earlier: &[&CPYTHON_HEADERS],
    own_files: &[],
    c_files: &[],
};
const MPI4PY_SOURCE: Recipe = Recipe {
    name: "mpi4py_source",
    activity: "Translating mpi4py to C",
    packages: &[("mpi4py", MPI4PY), ("cython", CYTHON)],
    earlier: &[],
    own_files: &[],
    c_files: &[],
};
pub(super) const MPI4PY_OBJECTS: Recipe = Recipe {
    name: "mpi4py_objects",
    activity: "Compiling mpi4py",
    packages: &[("mpi4py", MPI4PY)],
    earlier: &[&MPI4PY_SOURCE, &CPYTHON_HEADERS],
    own_files: &["src/site.h"],
    c_files: &["include"],
};
pub(super) const LINKED: Recipe = Recipe {
    name: "linked",
    activity: "Linking Python",
    packages: &[],
    earlier: &[
        &CPYTHON_HEADERS,
        &CPYTHON_OBJECTS,
        &NUMPY_OBJECTS,
        &MPI4PY_OBJECTS,
    ],
    own_files: &["src"],
    c_files: &["include", "shims", "src"],
};

impl Recipe {
    /// The name of its entry, which changes with anything that it is made from.
    pub(super) fn entry_name(&self) -> String {
        let script = format!("recipes/{}.py", self.name);
        let earlier: Vec<_> = self
            .earlier
            .iter()
            .map(|recipe| recipe.entry_name())
            .collect();
        let key = store::key((
            env!("CARGO_PKG_VERSION"),
            self.packages,
            earlier,
            files(&SDK, &["recipes/recipe.py", &script]),
            files(&SDK, self.own_files),
            files(&C_SDK, self.c_files),
        ));
        format!("{}-{key}", self.name)
    }
}

/// The paths and contents of the files whose paths have one of these `starts`.
pub(super) fn files(sdk: &'static Dir<'_>, starts: &[&str]) -> Vec<(&'static Path, &'static [u8])> {
    let all = embedded::files(sdk).into_iter();
    all.filter(|file| starts.iter().any(|start| file.path().starts_with(start)))
        .map(|file| (file.path(), file.contents()))
        .collect()
}
