//! The command line.

mod habits;

use std::{
    io::{self, Write},
    num::NonZeroU8,
    process::ExitCode,
};

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use flotilla_runtime::{Settings, printable};
use tokio::runtime::{Builder, Runtime};

use crate::{
    agent, commands,
    controllers::CONTROLLERS,
    manager::{self, ignored},
};

/// Sends Kubernetes objects from a hub to member clusters, and brings their status back.
#[derive(Parser)]
#[command(name = "flotilla", version, args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the controllers
    Manager(Box<manager::Flags>),
    /// Run inside a member that the hub cannot reach, and take its workloads from an MQTT broker
    Agent(Box<agent::Flags>),
    /// Print the CRDs and admission policies of a standalone hub, for `kubectl apply -f -`
    Crds,
    /// Print what the chart and the reference say of each controller
    #[command(hide = true)]
    Controllers,
    /// Make a cluster a member of the hub
    Join(commands::join::Flags),
    /// Take a member's workloads off it, and the member off the hub
    Unjoin(commands::unjoin::Flags),
    /// Show clusters, then workloads by cluster, problems first
    Status(commands::status::Flags),
    /// Tell why an object is where it is, what a policy selects, or what applying files would change
    Explain(commands::explain::Flags),
    /// List the objects on members that Karmada's manager would change after a hand-back
    CheckHandBack(commands::hand_back::Flags),
    /// List the deletions on members that are held, and let them go ahead
    ReleaseDeletions(commands::release_deletions::Flags),
    /// Print a script that completes flotilla's commands in a shell
    Completion {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
    /// Run one interpreter operation on local files, with no cluster
    Interpret(commands::interpret::Flags),
}

impl Command {
    async fn run(self, matches: &ArgMatches) -> anyhow::Result<()> {
        match self {
            Self::Manager(flags) => manager::run(*flags, &ignored::given(matches)).await,
            Self::Agent(flags) => agent::run(*flags).await,
            Self::Crds => commands::descriptors::print_crds(),
            Self::Controllers => commands::descriptors::print_controllers(),
            Self::Join(flags) => commands::join::run(flags).await,
            Self::Unjoin(flags) => commands::unjoin::run(flags).await,
            Self::Status(flags) => commands::status::run(flags).await,
            Self::Explain(flags) => commands::explain::run(flags).await,
            Self::CheckHandBack(flags) => commands::hand_back::run(flags).await,
            Self::ReleaseDeletions(flags) => commands::release_deletions::run(flags).await,
            Self::Completion { shell } => print_completion(shell),
            Self::Interpret(flags) => commands::interpret::run(flags).await,
        }
    }
}

/// The whole command line, with each controller's own flags.
fn command() -> clap::Command {
    Cli::command().mut_subcommands(|command| match command.get_name() {
        "manager" => Settings::add_flags_of(CONTROLLERS, ignored::add_to(command)),
        _ => command,
    })
}

pub(crate) fn run() -> ExitCode {
    let matches = command().get_matches_from(habits::normalized(std::env::args_os()));
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let threads = if let Command::Manager(flags) = &cli.command { flags.worker_threads } else { NonZeroU8::MIN };
    let result = runtime(threads).map_err(anyhow::Error::from).and_then(|runtime| {
        let result = runtime.block_on(cli.command.run(&matches));
        // A script that is still running must not keep the process alive.
        runtime.shutdown_background();
        result
    });
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", printable(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

fn print_completion(shell: clap_complete::Shell) -> anyhow::Result<()> {
    // The generator panics when its output fails, so it does not get standard output itself.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "flotilla", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

fn runtime(threads: NonZeroU8) -> io::Result<Runtime> {
    // This scheduler runs tasks in the order in which they woke, so the requests of one batch share a system call.
    let mut builder =
        if threads == NonZeroU8::MIN { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    builder.enable_all().worker_threads(threads.get().into()).build()
}

/// As under `| head`.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
