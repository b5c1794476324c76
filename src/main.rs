use std::process::ExitCode;

fn main() -> ExitCode {
    cachectl::frontend::main().code().into()
}
