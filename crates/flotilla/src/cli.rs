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
    /// Run inside a member, and take its workloads from the hub or from an MQTT broker
    Agent(Box<agent::Flags>),
    /// Print the CRDs and admission policies of a standalone hub, for `kubectl apply -f -`
    Crds {
        /// Print only the CRDs of this API group. Those of flotilla.io are all that a Karmada hub lacks
        #[arg(long)]
        group: Option<String>,
    },
    /// Print what the chart and the reference say of each controller
    #[command(hide = true)]
    Controllers,
    /// What the Jobs of the chart's own hub run
    #[command(hide = true, subcommand)]
    OwnHub(commands::own_hub::Command),
    /// Make a cluster a member of the hub
    Join(commands::join::Flags),
    /// Take a member's workloads off it, and the member off the hub
    Unjoin(commands::unjoin::Flags),
    /// Keep new workloads off a member
    Cordon(commands::cordon::Flags),
    /// Let a member take workloads again, after cordon or drain
    Uncordon(commands::cordon::Flags),
    /// Move a member's workloads to the other members, and keep new ones off it
    Drain(commands::drain::Flags),
    /// Schedule workloads from scratch, such as after a member has joined or returned
    Rebalance(commands::rebalance::Flags),
    /// Show clusters, then workloads by cluster, problems first
    Status(commands::status::Flags),
    /// Tell why an object is where it is, what a policy selects, or what applying files would change
    Explain(commands::explain::Flags),
    /// List objects as the members have them
    Get(commands::get::Flags),
    /// Print the logs of a workload's pods on every member
    Logs(commands::logs::Flags),
    /// Show how an object differs between the hub and the members
    Diff(commands::diff::Flags),
    /// Show the fleet, its workloads, rollouts and clusters in a browser
    Ui(commands::ui::Flags),
    /// Turn what members already run into templates and policies, without restarting it
    Adopt(commands::adopt::Flags),
    /// Follow, approve, pause or undo a staged rollout
    Rollout(commands::rollout::Flags),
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
    async fn run(self, matches: &ArgMatches) -> anyhow::Result<ExitCode> {
        let done = match self {
            Self::Manager(flags) => manager::run(*flags, &ignored::given(matches)).await,
            Self::Agent(flags) => agent::run(*flags, &ignored::given(matches)).await,
            Self::Crds { group } => commands::descriptors::print_crds(group.as_deref()),
            Self::Controllers => commands::descriptors::print_controllers(),
            Self::OwnHub(command) => command.run().await,
            Self::Join(flags) => commands::join::run(flags).await,
            Self::Unjoin(flags) => commands::unjoin::run(flags).await,
            Self::Cordon(flags) => commands::cordon::cordon(flags).await,
            Self::Uncordon(flags) => commands::cordon::uncordon(flags).await,
            Self::Drain(flags) => commands::drain::run(flags).await,
            Self::Rebalance(flags) => commands::rebalance::run(flags).await,
            Self::Status(flags) => commands::status::run(flags).await,
            Self::Explain(flags) => commands::explain::run(flags).await,
            Self::Get(flags) => commands::get::run(flags).await,
            Self::Logs(flags) => commands::logs::run(flags).await,
            Self::Diff(flags) => return commands::diff::run(flags).await,
            Self::Ui(flags) => commands::ui::run(flags).await,
            Self::Adopt(flags) => commands::adopt::run(flags).await,
            Self::Rollout(flags) => return commands::rollout::run(flags).await,
            Self::CheckHandBack(flags) => return commands::hand_back::run(flags).await,
            Self::ReleaseDeletions(flags) => commands::release_deletions::run(flags).await,
            Self::Completion { shell } => print_completion(shell),
            Self::Interpret(flags) => commands::interpret::run(flags).await,
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}

/// The whole command line, with each controller's own flags.
fn command() -> clap::Command {
    Cli::command().mut_subcommands(|command| match command.get_name() {
        "manager" => Settings::add_flags_of(CONTROLLERS, ignored::add_to(command)),
        "agent" => agent::complete(ignored::add_to(command)),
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
        Ok(code) => code,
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
