//! One rollout.

use anyhow::Result;
use flotilla_api::ObjectKey;
use flotilla_inspect::rollout::RolloutWatch;
use serde::Deserialize;
use serde_json::{Value, to_value};

use crate::{Backend, live::Page};

#[derive(Deserialize)]
pub(crate) struct Request {
    /// Empty for a ClusterStagedRollout.
    namespace: String,
    name: String,
}

pub(crate) struct Rollout {
    key: ObjectKey,
    watch: RolloutWatch,
}

impl Page for Rollout {
    type Request = Request;

    fn open(backend: &Backend, Request { namespace, name }: Request) -> Self {
        Self { key: ObjectKey::new(&namespace, &name), watch: RolloutWatch::new(backend.hub()) }
    }

    async fn read(&mut self, backend: &Backend) -> Result<Value> {
        let mut detail = self.watch.detail(&backend.options.settings, &self.key).await?;
        // What a cluster reported before it fell silent says nothing about the present.
        if let Ok(fleet) = backend.feed.reports().latest().await {
            let is_down = |name: &str| fleet.clusters.iter().any(|row| row.name == name && !row.ready);
            detail.report.clusters.iter_mut().filter(|it| is_down(&it.cluster)).for_each(|it| it.health = None);
        }
        Ok(to_value(detail)?)
    }

    async fn changed(&mut self) {
        self.watch.changed().await;
    }
}
