fn main() -> std::process::ExitCode {
    whodenied::cli::main()
}
