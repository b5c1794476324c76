//! Spares each start the work of the dynamic loader that it can do without, which is a large part
//! of a one-shot command's time.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |variable: &str, value: &str| env::var(variable).is_ok_and(|found| found == value);
    let is_static =
        env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|all| all.contains("crt-static"));
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && !is_static {
        // At a fixed address there are no pointers to relocate. Libraries, heap and stack still move.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // The unwinder is linked in, so libgcc_s is not loaded.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}
