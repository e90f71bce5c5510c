//! What Rust's standard library needs from wasi-libc, and Debian's release lacks.
#![no_std]

unsafe extern "C" {
    fn __wasm_call_ctors();
    fn __main_void() -> i32;
    fn exit(status: i32) -> !;
}

/// Unless `_start` runs the constructors, the linker runs them and the exit handlers around every
/// export, `cabi_realloc` too.
#[unsafe(no_mangle)]
unsafe extern "C" fn _start() {
    unsafe {
        __wasm_call_ctors();
        exit(__main_void())
    }
}

const NO_SUCH_THREAD: i32 = 71;

#[unsafe(no_mangle)]
extern "C" fn pthread_join(_thread: usize, _result: usize) -> i32 {
    NO_SUCH_THREAD
}

#[unsafe(no_mangle)]
extern "C" fn pthread_detach(_thread: usize) -> i32 {
    NO_SUCH_THREAD
}
