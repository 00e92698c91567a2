//! `flotilla rollout`: follows and operates staged rollouts.

pub(super) mod text;

use std::{
    io::{self, Write},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Result, anyhow};
use clap::{Args, Subcommand, value_parser};
use flotilla_api::rollout::{Action, StagedRollout};
use flotilla_inspect::{
    HubReader,
    rollout::{self, Following, Outcome, RolloutReport},
};
use flotilla_runtime::{
    Settings,
    flag::{self, GoBool},
};

use super::{
    hub::{HubFlags, ManagerFlags, NamespaceFlags},
    output::{OutputFlags, exit_for_usage, say},
};

#[derive(Args)]
pub(crate) struct Flags {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    hub: HubFlags,
    #[command(flatten)]
    namespace: NamespaceFlags,
    #[command(flatten)]
    manager: ManagerFlags,
}

#[derive(Subcommand)]
enum Command {
    /// Follow a rollout until it ends; exits 0 only if the latest edits are the stable revision
    Status(StatusFlags),
    /// List the stored revisions, and what each changed
    History {
        #[command(flatten)]
        name: Name,
        #[command(flatten)]
        output: OutputFlags,
    },
    /// Let the revision that is under way enter a stage
    Approve {
        #[command(flatten)]
        name: Name,
        /// The stage; else the next one that needs an approval
        #[arg(long, value_name = "NAME")]
        stage: Option<String>,
        /// Refuse unless this is the revision that is under way
        #[arg(long, value_name = "NUMBER")]
        revision: Option<i64>,
    },
    /// Start no further batch
    Pause(Name),
    /// Go on after a pause
    Resume(Name),
    /// Return every cluster to the stable revision or, if none is under way, to the one before; edits no template
    Undo {
        #[command(flatten)]
        name: Name,
        /// The earlier stable revision to return to
        #[arg(long, value_name = "NUMBER", value_parser = value_parser!(i64).range(0..))]
        to_revision: Option<i64>,
    },
    /// Let a failed revision try again
    Retry(Name),
    /// Send the latest revision to every cluster now, past all gates
    Promote(Name),
}

const NAME_HELP: &str = "A StagedRollout, clusterstagedrollout/NAME, or a covered template such as deployment/web";

#[derive(Args)]
struct Name {
    #[arg(value_name = "NAME", help = NAME_HELP, num_args = 1..=2, required = true)]
    words: Vec<String>,
}

#[derive(Args)]
struct StatusFlags {
    #[arg(value_name = "NAME", help = NAME_HELP, num_args = 1..=2, required_unless_present = "all_namespaces")]
    words: Vec<String>,
    /// List all rollouts instead; exits 0 only if they allow a hand-back to Karmada
    #[arg(short = 'A', long, conflicts_with = "words")]
    all_namespaces: bool,
    /// Wait for a rollout that is under way
    #[arg(short, long, default_value = "true", go_bool())]
    watch: bool,
    /// Give up after this long, such as 30m; 0 means never
    #[arg(long, value_name = "DURATION", default_value = "0", value_parser = flag::duration)]
    timeout: Duration,
    #[command(flatten)]
    output: OutputFlags,
}

pub(crate) async fn run(flags: Flags) -> Result<ExitCode> {
    let settings = &flags.manager.settings()?;
    let (hub, namespace) = &flags.hub.connect_in(&flags.namespace).await?;
    let key = async |name: &Name| anyhow::Ok(find(hub, namespace, &name.words).await?.metadata.key());
    let request = async |name, action, to| rollout::request(hub, settings, &key(name).await?, action, to).await;
    let outcome = match &flags.command {
        Command::Status(flags) => return status(hub, settings, namespace, flags).await,
        Command::History { name, output } => {
            let status = find(hub, namespace, &name.words).await?.status;
            return output.print(&rollout::history(&status), text::history).map(|()| ExitCode::SUCCESS);
        }
        Command::Approve { name, stage, revision } => {
            rollout::approve(hub, settings, &key(name).await?, stage.as_deref(), *revision).await?
        }
        Command::Pause(name) => rollout::set_paused(hub, &find(hub, namespace, &name.words).await?, true).await?,
        Command::Resume(name) => rollout::set_paused(hub, &find(hub, namespace, &name.words).await?, false).await?,
        Command::Undo { name, to_revision } => request(name, Action::Undo, *to_revision).await?,
        Command::Retry(name) => request(name, Action::Retry, None).await?,
        Command::Promote(name) => request(name, Action::Promote, None).await?,
    };
    say(outcome).map(|()| ExitCode::SUCCESS)
}

async fn find(hub: &HubReader, namespace: &str, words: &[String]) -> Result<StagedRollout> {
    let (typed, name) = match words {
        [typed, name] => (Some(typed.as_str()), name.as_str()),
        [word] => word.split_once('/').map_or((None, word.as_str()), |(typed, name)| (Some(typed), name)),
        _ => (None, ""),
    };
    if name.is_empty() || name.contains('/') {
        exit_for_usage("name one rollout, as web or stagedrollout/web, and give its namespace with -n");
    }
    rollout::find(hub, namespace, typed, name).await
}

async fn status(hub: &HubReader, settings: &Settings, namespace: &str, flags: &StatusFlags) -> Result<ExitCode> {
    // A closed pipe lets other commands exit 0, which here would say that the rollout is complete.
    let print =
        |text: String| io::stdout().write_all(text.as_bytes()).map_err(|error| anyhow!("cannot print: {error}"));
    let is_well = if flags.all_namespaces {
        let overview = rollout::overview(hub, settings, Some(namespace)).await?;
        print(flags.output.render(&overview, text::overview)?)?;
        overview.safe_to_hand_back == Some(true)
    } else {
        let key = find(hub, namespace, &flags.words).await?.metadata.key();
        let following = Following { watch: flags.watch, timeout: Some(flags.timeout).filter(|it| !it.is_zero()) };
        let mut shown = None;
        let show = |report: &RolloutReport| {
            let before = shown.replace(report.clone());
            print(flags.output.render(report, |report, style| text::progress(report, before.as_ref(), style))?)
        };
        rollout::follow(hub, settings, &key, &following, show).await? == Outcome::Complete
    };
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
