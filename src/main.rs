/// The analysis makes many small values on each core, which the system's allocators, and musl's
/// most of all, are slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    whodenied::main()
}
