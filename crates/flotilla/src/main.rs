//! The flotilla binary: flags, wiring and commands.

mod agent;
mod cli;
mod commands;
mod field_changes;
mod kubeconfig;
mod manager;
mod serving;

fn main() -> std::process::ExitCode {
    cli::run()
}
