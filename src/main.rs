fn main() -> std::process::ExitCode {
    cachectl::frontend::main()
}
