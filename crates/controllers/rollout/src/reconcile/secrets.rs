//! Stores revisions, finds them again after a restore, and deletes those that no status names.

use std::{collections::BTreeMap, sync::Arc};

use flotilla_api::{
    Gvk, ObjectKey, Time, keys,
    names::REVISIONS_NAMESPACE,
    rollout::{CoveredObject, Failure, Pin, RevisionRecord, RolloutStatus, StagedRollout},
};
use flotilla_informer::Object;
use flotilla_manifest::metadata;
use flotilla_revisions::{Revision, SECRET, Stamp, secrets_of};
use flotilla_runtime::{Result, ResultExt};
use serde_json::json;

use crate::{plan::history, state::State};

/// Annotation on the Secret of the stable revision, by which a rollout that has lost its status finds it.
const STABLE: &str = "flotilla.io/stable";

impl State {
    /// Stores `revision` under a new id, which goes into `record`. The id keeps an abandoned attempt from being read.
    pub(super) async fn store(
        &self,
        rollout: &ObjectKey,
        revision: &Revision,
        record: &mut RevisionRecord,
    ) -> Result<()> {
        let stored = RevisionRecord { id: format!("{:08x}", fastrand::u32(..)), ..record.clone() };
        let (hub, secret) = (&self.cx.hub, revision.to_secret(rollout, &stored)?);
        self.memories.update(rollout, |memory| memory.tidied = None);
        match hub.create(&secret).await {
            Err(error) if error.is_not_found() => {
                let metadata = json!({"name": REVISIONS_NAMESPACE, "labels": {keys::SKIP_AUTO_PROPAGATION: "true"}});
                hub.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})).await?;
                hub.create(&secret).await?
            }
            created => created?,
        };
        *record = stored;
        Ok(())
    }

    /// Deletes the Secrets that `status` does not name, and marks the stable one.
    pub(super) async fn tidy(&self, rollout: &ObjectKey, status: &RolloutStatus) -> Result<()> {
        let state = Some((status.revisions.iter().map(|record| record.id.clone()).collect(), status.stable));
        if self.memories.update(rollout, |memory| memory.tidied == state) {
            return Ok(());
        }
        let (hub, mut secrets) = (&self.cx.hub, self.secrets(rollout).await?);
        let record_of =
            |secret: &Object| status.revisions.iter().find(|it| Revision::secret_key(rollout, it) == *secret.key());
        let is_stable = |secret: &Object| record_of(secret).is_some_and(|record| record.revision == status.stable);
        // The new mark is set before the old one goes.
        secrets.sort_by_key(|secret| !is_stable(secret));
        for secret in &secrets {
            if record_of(secret).is_none() {
                hub.delete(secret).await?;
            } else if is_stable(secret) != secret.annotation(STABLE).is_some() {
                let mark = json!({"metadata": {"annotations": {STABLE: is_stable(secret).then_some("true")}}});
                hub.merge_patch(secret, mark).await?;
            }
        }
        self.memories.update(rollout, |memory| memory.tidied = state);
        Ok(())
    }

    /// The status that a restore has dropped, as far as the Secrets and Works tell it; `None` without a stable revision.
    pub(super) async fn recover(&self, rollout: &StagedRollout) -> Result<Option<RolloutStatus>> {
        let (mut recovered, now) = (rollout.clone(), Time::now());
        for secret in self.secrets(&rollout.metadata.key()).await? {
            let was_stable = secret.annotation(STABLE).is_some();
            recovered.status.revisions.extend(Revision::record_of(&secret).map(|it| RevisionRecord {
                created: now,
                was_stable,
                ..it
            }));
        }
        let status = &mut recovered.status;
        status.revisions.sort_by_key(|record| (record.revision, !record.was_stable));
        status.revisions.dedup_by_key(|record| record.revision);
        let Some(stable) = status.revisions.iter().rfind(|record| record.was_stable) else { return Ok(None) };
        (status.stable, status.target) = (stable.revision, history::next_number(status) - 1);

        let (mut objects, mut pinned) = (BTreeMap::new(), BTreeMap::<String, i64>::new());
        for number in [recovered.status.stable, recovered.status.target] {
            for (id, entry) in self.rollouts.revision(&recovered, number).await?.iter().flat_map(|it| &it.templates) {
                let template = entry.to_value();
                objects.extend(
                    Gvk::of(&template).map(|gvk| (id.clone(), CoveredObject::new(&gvk, &metadata::key(&template)))),
                );
            }
        }
        let bindings = objects.values().flat_map(|object| self.bindings.owning(&object.gvk(), &object.key()));
        for work in bindings.flat_map(|binding| self.works.of_binding(binding.key(), None)) {
            if let Some((cluster, stamp)) = work.cluster().zip(Stamp::of(&work)) {
                let revision = pinned.entry(cluster.into()).or_default();
                *revision = stamp.revision.max(*revision);
            }
        }
        let mut status = recovered.status;
        status.objects = objects.into_values().collect();
        pinned.retain(|_, revision| *revision > status.stable && status.record(*revision).is_some());
        status.pins = pinned
            .into_iter()
            .map(|(cluster, revision)| Pin { revision, clusters: vec![cluster], ..Pin::default() })
            .collect();
        let message =
            format!("the rollout has lost its status, and with it the progress of revision {}", status.target);
        status.failure = status.holds_edits().then(|| Failure {
            reason: "StatusLost".into(),
            message,
            at: now,
            ..Failure::default()
        });
        Ok(Some(status))
    }

    async fn secrets(&self, rollout: &ObjectKey) -> Result<Vec<Arc<Object>>> {
        self.cx.hub.list(&SECRET, &secrets_of(rollout)).await.context("cannot list the revisions")
    }
}
