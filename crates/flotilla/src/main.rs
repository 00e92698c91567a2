//! The flotilla binary: flags, wiring and commands.

mod agent;
mod cli;
mod commands;
mod controllers;
mod kubeconfig;
mod leadership;
mod manager;
mod serving;

/// Cached objects grow a little with each status, which leaves holes that the C library's allocator cannot fill.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::run()
}
