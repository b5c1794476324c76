//! The entry point. A one-shot command takes about a millisecond, nearly all of it in starting the
//! process, so what a start can do without is left out here and in `build.rs`.

// Rust's own entry point spends a tenth of that on preparing a message for stack overflows.
#![no_main]

use std::ffi::c_int;
use std::fs::File;
use std::os::fd::{AsRawFd, IntoRawFd};

#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    // A closed stdin, stdout or stderr is filled, or a socket would get its number and our messages.
    while let Ok(file) = File::options().read(true).write(true).open("/dev/null")
        && file.as_raw_fd() <= 2
    {
        let _ = file.into_raw_fd();
    }
    // SAFETY: ignoring a signal runs no code. A closed pipe is then an error like any other.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    cachectl::frontend::main().code().into()
}

/// Loading the system's libm for these few functions takes another tenth.
#[cfg(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static")))]
mod maths {
    macro_rules! built_in {
        ($($name:ident($($argument:ident),*)),*) => {$(
            #[unsafe(no_mangle)]
            extern "C" fn $name($($argument: f64),*) -> f64 {
                libm::$name($($argument),*)
            }
        )*};
    }
    built_in!(exp(x), expm1(x), log(x), log1p(x), log2(x), pow(x, y));
}
