//! The flotilla binary: flags, wiring and commands.

mod cli;
mod commands;
mod field_changes;
mod kubeconfig;
mod manager;

fn main() -> std::process::ExitCode {
    cli::run()
}
