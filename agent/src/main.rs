fn main() -> std::process::ExitCode {
    // A static build passes `crt-static` to this crate alone, so the test has to be here.
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    nodewell_collector::resolve_names_without_plugins();
    nodewell_agent::cli::main()
}
