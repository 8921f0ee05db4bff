//! The `psyforge` command.

fn main() -> std::process::ExitCode {
    psyforge_cli::main(std::env::args_os()).into()
}
