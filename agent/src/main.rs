fn main() -> std::process::ExitCode {
    // Only this crate need be compiled for a static link, so only here is it known.
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    nodewell_collector::resolve_names_without_plugins();
    nodewell_agent::cli::main()
}
