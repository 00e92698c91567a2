//! The latest lines of a workload's logs on its members.

use std::{
    collections::{BTreeSet, VecDeque},
    time::Duration,
};

use anyhow::Result;
use flotilla_inspect::{
    members::{
        logs::{self, Entry, LogOptions, Query},
        type_of,
    },
    status::StatusReport,
};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::workload::Subject;
use crate::{Backend, feed::Reports, live::Page};

const MOST_LINES: usize = 1000;
const MOST_NOTICES: usize = 200;
/// In characters.
const LONGEST_LINE: usize = 2000;
/// How many earlier lines each container starts with.
const TAIL: u16 = 100;
/// For how long entries are gathered before the browser gets them.
const BATCH: Duration = Duration::from_millis(500);

pub(crate) struct Logs {
    subject: Subject,
    stream: Option<logs::Logs>,
    shown: Shown,
    reports: Reports,
    /// Whether the members have to be chosen anew.
    has_moved: bool,
}

#[derive(Default, Serialize)]
struct Shown {
    /// Oldest first.
    lines: VecDeque<Line>,
    /// Why members or containers show no log.
    notices: VecDeque<Notice>,
    #[serde(skip)]
    count: u64,
}

#[derive(Serialize)]
struct Line {
    id: u64,
    #[serde(flatten)]
    source: Source,
    time: String,
    text: String,
}

#[derive(Serialize)]
struct Notice {
    #[serde(flatten)]
    source: Source,
    reason: String,
}

/// A container or, without a pod, a member.
#[derive(Default, PartialEq, Serialize)]
struct Source {
    cluster: String,
    pod: String,
    container: String,
}

impl Page for Logs {
    type Request = Subject;

    fn open(backend: &Backend, subject: Subject) -> Self {
        Self { subject, stream: None, shown: Shown::default(), reports: backend.feed.reports(), has_moved: false }
    }

    async fn read(&mut self, backend: &Backend) -> Result<Value> {
        if self.stream.is_none() {
            let (gvk, key) = self.subject.resolve(backend)?;
            let query = Query {
                namespace: key.namespace().to_owned(),
                subject: Some((type_of(&gvk), key.name().to_owned())),
                options: LogOptions { follow: true, tail: Some(TAIL.into()), ..LogOptions::default() },
                ..Query::default()
            };
            self.stream = Some(logs::Logs::open(&backend.members, &self.subject.members(backend).await?, &query));
        }
        // While the hub fails, the logs go on from the members that are known.
        if self.has_moved
            && let Some(stream) = &mut self.stream
            && let Ok(chosen) = self.subject.members(backend).await
        {
            stream.follow_on(&chosen);
            self.shown.notices.retain(|notice| chosen.names().any(|name| name == notice.source.cluster));
            self.has_moved = false;
        }
        let _ = timeout(BATCH, async { while self.shown.take_from(&mut self.stream).await {} }).await;
        Ok(json!(self.shown))
    }

    async fn changed(&mut self) {
        let Self { subject, stream, shown, reports, has_moved } = self;
        let clusters =
            |report: &StatusReport| BTreeSet::from_iter(subject.rows(report).iter().map(|it| it.cluster.clone()));
        tokio::select! {
            true = shown.take_from(stream) => {}
            () = reports.changed_in(clusters) => *has_moved = true,
        }
    }
}

impl Shown {
    /// False if no entry will come.
    async fn take_from(&mut self, stream: &mut Option<logs::Logs>) -> bool {
        let Some(stream) = stream else { return false };
        stream.next().await.map(|entry| self.add(entry)).is_some()
    }

    fn add(&mut self, entry: Entry) {
        match entry {
            Entry::Line { cluster, pod, container, time, text } => {
                self.add_line(Source { cluster, pod, container }, time, text);
            }
            Entry::Unseen { cluster, pod, container, reason } => {
                self.add_notice(Source { cluster, pod, container }, reason)
            }
            Entry::NoPods { cluster } => {
                self.add_notice(Source { cluster, ..Source::default() }, "it has no pods".into())
            }
        }
    }

    fn add_line(&mut self, source: Source, mut time: String, mut text: String) {
        self.forget_notices(&source);
        if let Some((end, _)) = text.char_indices().nth(LONGEST_LINE) {
            text.replace_range(end.., "…");
        }
        if let Some(last) = self.lines.back().filter(|_| time.is_empty()) {
            time.clone_from(&last.time);
        }
        self.count += 1;
        let at = self.lines.partition_point(|line| line.time <= time);
        self.lines.insert(at, Line { id: self.count, source, time, text });
        self.lines.drain(..self.lines.len().saturating_sub(MOST_LINES));
    }

    fn add_notice(&mut self, source: Source, reason: String) {
        self.forget_notices(&source);
        self.notices.push_back(Notice { source, reason });
        self.notices.drain(..self.notices.len().saturating_sub(MOST_NOTICES));
    }

    /// News of a container outdates what was said of it and of its member. News of a member outdates all about it.
    fn forget_notices(&mut self, news: &Source) {
        self.notices.retain(|Notice { source, .. }| {
            source.cluster != news.cluster || !(source == news || source.pod.is_empty() || news.pod.is_empty())
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(cluster: &str, time: &str, text: &str) -> Entry {
        let [cluster, pod, container, time, text] = [cluster, "p", "c", time, text].map(str::to_owned);
        Entry::Line { cluster, pod, container, time, text }
    }

    #[test]
    fn lines_are_merged_by_time_and_bounded() {
        let mut shown = Shown::default();
        for entry in [line("a", "1", "x"), line("a", "3", "z"), line("b", "2", "y"), line("b", "", "!")] {
            shown.add(entry);
        }
        assert_eq!(String::from_iter(shown.lines.iter().map(|line| line.text.as_str())), "xyz!");
        (0..MOST_LINES).for_each(|_| shown.add(line("a", "4", &"é".repeat(LONGEST_LINE + 5))));
        assert_eq!((shown.lines.len(), shown.lines[0].text.chars().count()), (MOST_LINES, LONGEST_LINE + 1));
    }

    #[test]
    fn a_notice_stays_until_its_member_has_news() {
        let mut shown = Shown::default();
        ["a", "b", "b"].into_iter().for_each(|cluster| shown.add(Entry::NoPods { cluster: cluster.into() }));
        shown.add(line("a", "1", "x"));
        assert_eq!(Vec::from_iter(shown.notices.iter().map(|notice| &notice.source.cluster)), ["b"]);
    }
}
