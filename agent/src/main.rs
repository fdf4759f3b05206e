fn main() -> std::process::ExitCode {
    nodewell_agent::cli::main()
}
