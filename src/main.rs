fn main() -> std::process::ExitCode {
    whodenied::main()
}
