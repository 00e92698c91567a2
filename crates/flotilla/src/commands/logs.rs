//! `flotilla logs`: the logs of a workload's pods on every member, each line with its origin.

use std::{
    io::{self, Write},
    time::Duration,
};

use anyhow::{Result, ensure};
use flotilla_inspect::members::logs::{Entry, LogOptions, Logs, Query};
use flotilla_runtime::{flag, printable};

use super::{
    hub::{HubFlags, NamespaceFlags},
    members::{ClusterFlags, MemberFlags, subject},
};

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// A pod's name, or an object that selects pods as TYPE/NAME
    #[arg(value_name = "TYPE/NAME", num_args = 1..=2, required_unless_present = "selector")]
    subject: Vec<String>,
    /// Only pods with these labels, as in app=web,tier!=db
    #[arg(short = 'l', long, value_name = "LABELS")]
    selector: Option<String>,
    /// Only this container; else all
    #[arg(short, long, value_name = "NAME")]
    container: Option<String>,
    /// Keep printing new lines, also of new pods and of members that come back
    #[arg(short, long)]
    follow: bool,
    /// Print the logs of the containers' previous runs
    #[arg(short, long, conflicts_with = "follow")]
    previous: bool,
    /// Start with this many of each container's last lines; else with all
    #[arg(long, value_name = "LINES", allow_negative_numbers = true)]
    tail: Option<i32>,
    /// Leave out lines that are older than this
    #[arg(long, value_name = "DURATION", value_parser = flag::duration)]
    since: Option<Duration>,
    /// Print each line's time
    #[arg(long)]
    timestamps: bool,
    #[command(flatten)]
    clusters: ClusterFlags,
    #[command(flatten)]
    hub: HubFlags,
    #[command(flatten)]
    namespace: NamespaceFlags,
    #[command(flatten)]
    members: MemberFlags,
}

pub(crate) async fn run(flags: Flags) -> Result<()> {
    let subject = match &flags.subject[..] {
        [] => None,
        [pod] if !pod.contains('/') => Some(("pod", pod.as_str())),
        words => Some(subject(words)),
    };
    let (members, namespace) = flags.members.connect(&flags.hub, &flags.namespace).await?;
    let chosen = flags.clusters.choose(&members, &namespace).await?;
    let (follow, previous, tail) = (flags.follow, flags.previous, flags.tail.and_then(|lines| lines.try_into().ok()));
    let query = Query {
        namespace,
        subject: subject.map(|(typed, name)| (typed.to_owned(), name.to_owned())),
        labels: flags.selector.unwrap_or_default(),
        container: flags.container,
        options: LogOptions { follow, previous, tail, since: flags.since.filter(|it| !it.is_zero()), since_time: None },
    };
    let mut logs = Logs::open(&members, &chosen, &query);
    let (mut has_lines, mut lacks_log, mut unseen, mut without_pods) = (false, false, 0, 0);
    while let Some(entry) = logs.next().await {
        match entry {
            Entry::Line { cluster, pod, container, time, text } => {
                has_lines = true;
                let time = if flags.timestamps { time + " " } else { String::new() };
                // Stack traces are indented by tabs, which can neither drive a terminal nor fake a line.
                let text = Vec::from_iter(text.split('\t').map(printable)).join("\t");
                writeln!(io::stdout(), "{} {time}{text}", prefix(&[&cluster, &pod, &container]))?;
            }
            Entry::Unseen { cluster, pod, container, reason } => {
                unseen += usize::from(pod.is_empty());
                lacks_log |= !pod.is_empty();
                let reason = printable(&reason.replace('\n', " "));
                eprintln!("{} not seen: {reason}", prefix(&[&cluster, &pod, &container]));
            }
            Entry::NoPods { cluster } => {
                without_pods += 1;
                if follow {
                    eprintln!("{} no pods yet", prefix(&[&cluster]));
                }
            }
        }
    }
    let (answered, namespace) = (chosen.names().count().saturating_sub(unseen), &query.namespace);
    ensure!(answered > 0, "no member has listed its pods");
    let among = if unseen > 0 { " on the members that answered" } else { "" };
    ensure!(without_pods < answered, "found no such pod in the namespace {namespace}{among}");
    ensure!(has_lines || !lacks_log, "no line of a log could be read");
    Ok(())
}

fn prefix(parts: &[&str]) -> String {
    let parts = Vec::from_iter(parts.iter().filter(|part| !part.is_empty()).copied());
    format!("[{}]", printable(&parts.join("/").replace('\n', " ")))
}
