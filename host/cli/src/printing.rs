//! Takes the place of the standard macros for standard error, which panic when it is full or closed.
//! There is then nowhere left to say so, and the exit status must still be the right one.

macro_rules! eprint {
    ($($text:tt)*) => {{
        // One write, so that the lines of several nodes do not mix.
        let _ = std::io::Write::write_all(&mut std::io::stderr(), format!($($text)*).as_bytes());
    }};
}

macro_rules! eprintln {
    ($($text:tt)*) => {
        eprint!("{}\n", format_args!($($text)*))
    };
}
