//! The two kinds of guest that the compiler makes.

/// The width of a guest's `long` and pointers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Target {
    Wasm32,
    #[default]
    Wasm64,
}

impl Target {
    /// The features are spelled out, so that they do not change with the compiler's version.
    /// Relaxed SIMD is left out: its results differ between processors.
    pub(super) const FLAGS: &[&str] = &[
        "-mcpu=mvp",
        "-msimd128",
        "-mbulk-memory",
        "-mmutable-globals",
        "-mnontrapping-fptoint",
        "-msign-ext",
        "-fwasm-exceptions",
        "-D_WASI_EMULATED_GETPID",
        "-D_WASI_EMULATED_MMAN",
        "-D_WASI_EMULATED_PROCESS_CLOCKS",
        "-D_WASI_EMULATED_SIGNAL",
        "-nostdinc",
    ];

    /// For whichever of clang and the linker makes code: `setjmp`, and exceptions in the standard's
    /// final form, the only one that Wasmtime has.
    pub(super) const LLVM_FLAGS: &[&str] = &[
        "-mllvm=-wasm-enable-sjlj",
        "-mllvm=-wasm-use-legacy-eh=false",
    ];

    /// [`FLAGS`](Self::FLAGS) as zig's own compiler spells them.
    pub(super) const ZIG_FEATURES: &str =
        "-mcpu=mvp+simd128+bulk_memory+mutable_globals+nontrapping_fptoint+sign_ext";

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Wasm32 => "wasm32",
            Self::Wasm64 => "wasm64",
        }
    }
}
