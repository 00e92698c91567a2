//! Keeps the events that come while a list's later pages are read.
//!
//! A watch that began only after a long list could find its revision forgotten, and so could each one after it.

use std::{collections::HashMap, pin::pin};

use futures::StreamExt;
use kube::runtime::watcher::Event;

use super::{
    raw::{Head, RawObject},
    service::{Events, Interruption},
};
use crate::Error;

/// What a watch has told since a list's first page.
#[derive(Default)]
pub(super) struct Backlog {
    /// The last event of each object, with its place among all events.
    events: HashMap<(String, String), (usize, Event<RawObject>)>,
    count: usize,
    revision: u64,
    /// Why the watch has told no more.
    pub(super) interruption: Option<Interruption>,
}

impl Backlog {
    fn push(&mut self, event: Event<RawObject>) {
        let (Event::Apply(object) | Event::Delete(object)) = &event else { return };
        let head = Head::of(object.json()).unwrap_or_default();
        (self.count, self.revision) = (self.count + 1, self.revision.max(head.revision()));
        self.events.insert((head.namespace, head.name), (self.count, event));
    }

    pub(super) fn in_order(self) -> Vec<Event<RawObject>> {
        let mut events = Vec::from_iter(self.events.into_values());
        events.sort_unstable_by_key(|(place, _)| *place);
        events.into_iter().map(|(_, event)| event).collect()
    }
}

/// The events of a watch from `listed_at`, until `pages` has ended.
///
/// If the pages are of several revisions, `pages` returns the newest that an object in them has. Such a list is right
/// only together with the events up to that revision. Any other list is of use whatever becomes of the watch.
pub(super) async fn during(
    pages: impl Future<Output = Result<Option<u64>, Error>>,
    listed_at: u64,
    events: &mut Events,
) -> Result<Backlog, Interruption> {
    let (mut pages, mut ended) = (pin!(pages), None);
    let mut backlog = Backlog { revision: listed_at, ..Backlog::default() };
    loop {
        match (ended, &backlog.interruption) {
            (Some(None), _) => return Ok(backlog),
            (Some(Some(_)), Some(Interruption::WatchRefused(error) | Interruption::WatchBroke(error))) => {
                return Err(Interruption::ListFailed(error.clone()));
            }
            (Some(Some(_)), Some(interruption)) => return Err(interruption.clone()),
            (Some(Some(newest)), None) if newest <= backlog.revision => return Ok(backlog),
            _ => {}
        }
        tokio::select! {
            // A list of one page ends here, before the watch is asked for.
            biased;
            newest = &mut pages, if ended.is_none() => ended = Some(newest.map_err(Interruption::ListFailed)?),
            event = events.next(), if backlog.interruption.is_none() => match event.unwrap_or(Err(Interruption::Relist)) {
                Ok(event) => backlog.push(event),
                Err(interruption) => backlog.interruption = Some(interruption),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, stream};
    use serde_json::json;

    use super::*;

    fn raw(name: &str, revision: u64) -> RawObject {
        let object = json!({"metadata": {"name": name, "resourceVersion": revision.to_string()}});
        serde_json::from_str(&object.to_string()).unwrap()
    }

    /// The backlog of a list at revision 10 whose pages show `newest`, or `None` if it is still awaited.
    fn backlog(
        newest: Option<u64>,
        events: Vec<Result<Event<RawObject>, Interruption>>,
    ) -> Option<Result<Backlog, Interruption>> {
        let mut events = stream::iter(events).chain(stream::pending()).boxed();
        let (end, pages) = tokio::sync::oneshot::channel();
        let mut backlog = pin!(during(async { Ok(pages.await.unwrap()) }, 10, &mut events));
        assert!(backlog.as_mut().now_or_never().is_none());
        end.send(newest).unwrap();
        backlog.now_or_never()
    }

    #[test]
    fn a_list_of_several_revisions_ends_once_the_watch_has_reached_all_that_it_showed() {
        let applied = |name, revision| Ok(Event::Apply(raw(name, revision)));
        let events = || vec![applied("a", 11), applied("b", 12), Ok(Event::Delete(raw("c", 13))), applied("a", 14)];
        let revision = |event| match event {
            Event::Apply(object) => Head::of(RawObject::json(&object)).map(|head| head.revision()),
            _ => None,
        };
        let merged = backlog(Some(14), events()).unwrap().unwrap().in_order();
        assert_eq!(Vec::from_iter(merged.into_iter().map(revision)), [Some(12), None, Some(14)]);
        assert!(backlog(Some(15), events()).is_none());
    }

    #[test]
    fn a_broken_watch_fails_only_a_list_of_several_revisions() {
        let broken = || vec![Err(Interruption::WatchBroke(Error::Fenced))];
        assert!(backlog(None, broken()).unwrap().unwrap().interruption.is_some());
        assert!(matches!(backlog(Some(9), broken()), Some(Err(Interruption::ListFailed(_)))));
    }
}
