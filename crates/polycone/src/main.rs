//! The `polycone` command.

fn main() -> std::process::ExitCode {
    polycone::cli::run(std::env::args_os()).into()
}
