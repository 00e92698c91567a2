//! Finds the records that a restore or a rebuild of the member has removed or set back.

use std::{collections::HashMap, sync::Arc};

use flotilla_informer::{Handler, State};
use flotilla_runtime::Priority;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{
    record::{self, Record, SECRET},
    state::Agent,
};

/// The digests of the stored records, by work.
type Digests = HashMap<String, String>;

/// Hands on each complete list of the records. The watch only serves to cause a list after each outage.
struct Lists {
    unfinished: Mutex<Option<Digests>>,
    finished: watch::Sender<Digests>,
}

/// Has each record written again that a list does not show as the agent last wrote it.
pub(crate) async fn keep_records_stored(agent: &Agent) {
    let (finished, mut lists) = watch::channel(Digests::new());
    let handler = Arc::new(Lists { unfinished: Mutex::default(), finished });
    let _watcher = agent.member.watch_with(&SECRET, record::scope(agent), handler);
    while lists.changed().await.is_ok() {
        let stored = lists.borrow_and_update().clone();
        for work in agent.works.list() {
            let wanted = Record::new(&work, agent.claims.lock().of(work.id())).digest();
            if stored.get(work.id()) != Some(&wanted) {
                agent.outdated_records.lock().insert(work.id().to_owned());
                agent.queue.add(work.id().to_owned(), Priority::Normal);
            }
        }
    }
}

impl Handler for Lists {
    fn list_started(&self) {
        *self.unfinished.lock() = Some(Digests::new());
    }

    fn applied(&self, json: &str) {
        if let Some(digests) = &mut *self.unfinished.lock() {
            digests.extend(Record::read(json).map(|record| (record.work.id().to_owned(), record.digest())));
        }
    }

    fn list_finished(&self) {
        self.finished.send_replace(self.unfinished.lock().take().unwrap_or_default());
    }

    fn deleted(&self, _: &str) {}

    fn state_changed(&self, _: State) {}
}
