//! The `snakepit` binary.

fn main() -> std::process::ExitCode {
    snakepit::main()
}
