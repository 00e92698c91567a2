//! The logs of a workload's pods on several members, as one stream.

mod lines;
mod pods;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use anyhow::Result;
use flotilla_informer::Client;
pub use flotilla_informer::LogOptions;
use futures::StreamExt;
use serde::Serialize;
use tokio::{
    sync::{
        Semaphore,
        mpsc::{self, Receiver, Sender},
    },
    task::{AbortHandle, JoinSet},
    time::sleep,
};

use self::{
    lines::{Lines, Position},
    pods::Container,
};
use super::{Chosen, MOST_AT_ONCE, MemberReader};

/// How often a followed member is asked for new pods and containers, and a broken log is opened again.
const POLL: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Each log that is followed holds a connection from the member's API server to a node.
const MOST_FOLLOWED: usize = 50;

/// Whose logs are asked for.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// The pods' namespace.
    pub namespace: String,
    /// The type and name of a pod, or of an object that selects pods.
    pub subject: Option<(String, String)>,
    /// A label selector that the pods must match too.
    pub labels: String,
    /// Only containers of this name, which may be init containers.
    pub container: Option<String>,
    /// Which part of each log.
    pub options: LogOptions,
}

/// One item of the stream. Texts are the member's own, and may hold any character.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
#[allow(missing_docs, reason = "the fields' names say what they hold")]
pub enum Entry {
    /// A line of a container's log, without its line break. `time` is in RFC 3339, or empty if the node gave none.
    Line { cluster: String, pod: String, container: String, time: String, text: String },
    /// A member, or one container if `pod` is not empty, shows no log.
    Unseen { cluster: String, pod: String, container: String, reason: String },
    /// The member answered, and has no such pod.
    NoPods { cluster: String },
}

/// Entries as they arrive. Each container's lines are in order. Dropping this closes every log.
pub struct Logs {
    entries: Receiver<Entry>,
    /// Kept only while logs are followed, so that others end.
    sender: Option<Sender<Entry>>,
    members: MemberReader,
    query: Query,
    turns: Arc<Semaphore>,
    tasks: JoinSet<()>,
    by_member: HashMap<String, AbortHandle>,
}

impl Logs {
    /// Starts to read. Logs that are followed take in new pods, restarted containers and members that come back.
    pub fn open(members: &MemberReader, chosen: &Chosen, query: &Query) -> Self {
        let (sender, entries) = mpsc::channel(256);
        let mut logs = Self {
            entries,
            sender: Some(sender),
            members: members.clone(),
            query: query.clone(),
            turns: Arc::new(Semaphore::new(MOST_AT_ONCE)),
            tasks: JoinSet::new(),
            by_member: HashMap::new(),
        };
        logs.follow_on(chosen);
        logs.sender.take_if(|_| !query.options.follow);
        logs
    }

    /// Changes the members whose logs are followed. Those that stay go on undisturbed.
    pub fn follow_on(&mut self, chosen: &Chosen) {
        let Some(sender) = &self.sender else { return };
        self.by_member.extract_if(|name, _| !chosen.clusters.contains_key(name)).for_each(|(_, task)| task.abort());
        while self.tasks.try_join_next().is_some() {}
        for cluster in chosen.names() {
            self.by_member.entry(cluster.to_owned()).or_insert_with(|| {
                let member = OnMember {
                    members: self.members.clone(),
                    chosen: chosen.only(|name| name == cluster),
                    cluster: cluster.to_owned(),
                    query: self.query.clone(),
                    entries: sender.clone(),
                    turns: self.turns.clone(),
                    told: HashMap::new(),
                };
                self.tasks.spawn(member.run())
            });
        }
    }

    /// `None` once every log has ended, which followed ones never do.
    pub async fn next(&mut self) -> Option<Entry> {
        self.entries.recv().await
    }
}

/// The pods on `member` that `query` means.
pub(super) async fn pod_names(member: &Client, query: &Query) -> Result<HashSet<String>> {
    Ok(pods::containers(member, query).await?.iter().map(|it| it.pod.name().to_owned()).collect())
}

struct OnMember {
    members: MemberReader,
    chosen: Chosen,
    cluster: String,
    query: Query,
    entries: Sender<Entry>,
    /// Bounds how many members are asked for their pods at once.
    turns: Arc<Semaphore>,
    /// The last notice about each container, and about the member under the empty id, so that none is repeated.
    told: HashMap<String, Entry>,
}

/// How far one container's log has been read.
#[derive(Default)]
struct Progress {
    position: Position,
    /// The run of the container whose log was read to its end after the run had ended.
    finished_run: Option<i64>,
}

impl OnMember {
    async fn run(mut self) {
        if self.query.options.follow {
            return self.follow().await;
        }
        let Some((member, containers)) = self.find().await else { return };
        for container in containers {
            let (options, mut position) = (&self.query.options, Position::default());
            let outcome = match container.waiting.as_ref().filter(|_| !container.has_log) {
                Some(reason) => Err(anyhow::anyhow!("it has not started: {reason}")),
                None => copy(&member, &container, options, &mut position, &self.entries, &self.members).await,
            };
            if let Err(error) = outcome {
                self.tell_of(&container, format!("{error:#}")).await;
            }
        }
    }

    async fn follow(mut self) {
        let (mut open, mut streams) = (HashSet::new(), JoinSet::<(Container, Progress, Result<()>)>::new());
        let (mut read, mut is_first) = (HashMap::<String, Progress>::new(), true);
        let mut failures = 0_u32;
        loop {
            while let Some(Ok((container, progress, outcome))) = streams.try_join_next() {
                open.remove(&container.id);
                read.insert(container.id.clone(), progress);
                match outcome {
                    Ok(()) => drop(self.told.remove(&container.id)),
                    Err(error) => self.tell_of(&container, format!("{error:#}")).await,
                }
            }
            if let Some((member, containers)) = self.find().await {
                let exists = |id: &String| id.is_empty() || containers.iter().any(|it| it.id == *id);
                read.retain(|id, _| exists(id));
                self.told.retain(|id, _| exists(id));
                for container in containers {
                    let is_finished = read.get(&container.id).is_some_and(|it| it.finished_run == Some(container.run));
                    if open.contains(&container.id) || (is_finished && !container.is_running) {
                        continue;
                    }
                    if let Some(reason) = container.waiting.as_ref().filter(|_| !container.has_log) {
                        self.tell_of(&container, format!("it has not started: {reason}")).await;
                    } else if open.len() >= MOST_FOLLOWED {
                        self.tell_of(&container, format!("{MOST_FOLLOWED} logs are followed here already")).await;
                    } else {
                        open.insert(container.id.clone());
                        let progress = read.remove(&container.id).unwrap_or_default();
                        streams.spawn(self.stream(member.clone(), container, progress, is_first));
                    }
                }
                (is_first, failures) = (false, 0);
            } else {
                failures = failures.saturating_add(1);
            }
            sleep(pause(failures)).await;
        }
    }

    /// Follows one log from where it was left. A container that has appeared since the start is read from its first line.
    fn stream(
        &self,
        member: Client,
        container: Container,
        mut progress: Progress,
        is_first: bool,
    ) -> impl Future<Output = (Container, Progress, Result<()>)> + use<> {
        let (mut options, entries, members) = (self.query.options.clone(), self.entries.clone(), self.members.clone());
        options.since_time = progress.position.resume().or(options.since_time);
        options.tail.take_if(|_| progress.position.has_begun() || (!is_first && !progress.position.was_opened));
        progress.position.was_opened = true;
        async move {
            let outcome = copy(&member, &container, &options, &mut progress.position, &entries, &members).await;
            progress.finished_run = (outcome.is_ok() && !container.is_running).then_some(container.run);
            (container, progress, outcome)
        }
    }

    /// `None` if the member gives no answer, which is then told.
    async fn find(&mut self) -> Option<(Client, Vec<Container>)> {
        let found = async {
            let _turn = self.turns.acquire().await?;
            let member = self.members.client(&self.chosen, &self.cluster).await?;
            let containers = self.members.in_time(pods::containers(&member, &self.query)).await?;
            anyhow::Ok((member, containers))
        };
        let (found, cluster) = (found.await, self.cluster.clone());
        match &found {
            Ok((_, containers)) if containers.is_empty() => self.tell("", Entry::NoPods { cluster }).await,
            Ok(_) => drop(self.told.remove("")),
            Err(error) => {
                let (pod, container) = Default::default();
                self.tell("", Entry::Unseen { cluster, pod, container, reason: format!("{error:#}") }).await;
            }
        }
        found.ok()
    }

    async fn tell_of(&mut self, it: &Container, reason: String) {
        let (cluster, pod, container) = (self.cluster.clone(), it.pod.name().to_owned(), it.name.clone());
        self.tell(&it.id, Entry::Unseen { cluster, pod, container, reason }).await;
    }

    async fn tell(&mut self, id: &str, notice: Entry) {
        if self.told.insert(id.to_owned(), notice.clone()).as_ref() != Some(&notice) {
            // Nobody listens once the stream is dropped, and that also ends this task.
            let _ = self.entries.send(notice).await;
        }
    }
}

/// Grows with the `failures` in a row, as each attempt may run a credential plugin.
fn pause(failures: u32) -> Duration {
    POLL.saturating_mul(2_u32.saturating_pow(failures)).min(LONGEST_PAUSE)
}

/// Sends the lines of one log that lie beyond `position`, until the log ends.
async fn copy(
    member: &Client,
    container: &Container,
    options: &LogOptions,
    position: &mut Position,
    entries: &Sender<Entry>,
    members: &MemberReader,
) -> Result<()> {
    let mut pieces = members.in_time(async { Ok(member.log(&container.pod, &container.name, options).await?) }).await?;
    let mut lines = Lines::default();
    loop {
        let next = async { Ok(pieces.next().await.transpose()?) };
        let piece = if options.follow { next.await? } else { members.in_time(next).await? };
        for (time, text) in lines.take(piece.as_deref()).into_iter().filter(|(time, _)| position.advances(time)) {
            let (cluster, pod) = (member.name().to_owned(), container.pod.name().to_owned());
            entries.send(Entry::Line { cluster, pod, container: container.name.clone(), time, text }).await?;
        }
        if piece.is_none() {
            return Ok(());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_that_keeps_failing_is_asked_once_a_minute() {
        assert_eq!([0, 1, 2, 5, u32::MAX].map(|failures| pause(failures).as_secs()), [2, 4, 8, 60, 60]);
    }
}
