//! Writes a rollout's status, with an Event and a count for each turn that it takes.

use flotilla_api::{
    Condition, conditions,
    rollout::{OBJECTS_LEFT_OUT, READY, RolloutStatus, STAGES_SKIPPED, WaitReason},
};
use flotilla_revisions::template_id;
use flotilla_runtime::{Result, ResultExt};

use super::pass::Pass;
use crate::{
    metrics::REVISIONS,
    plan::{listed, report::Report},
};

impl Pass<'_> {
    /// `fault` is the reason and message for which the rollout is not ready.
    pub(super) async fn publish(
        &mut self,
        report: &Report,
        fault: Option<(&str, String)>,
        left_out: &[String],
    ) -> Result<()> {
        self.load().await?;
        let (status, generation) = (&mut self.rollout.status, self.rollout.metadata.generation);
        report.write_to(status, self.now);
        status.observed_generation = generation;
        for object in &mut status.objects {
            let id = template_id(&object.gvk(), &object.key());
            let [stable, target] = [&self.stable, &self.target].map(|it| it.as_ref().and_then(|it| it.hash_of(&id)));
            object.changed = stable != target;
        }

        let stored = ("StableRevisionStored", "Edits are staged".to_owned());
        let (is_ready, (reason, message)) = (fault.is_none(), fault.unwrap_or(stored));
        conditions::set(
            &mut status.conditions,
            Condition::new(READY, is_ready, reason, message).observing(generation),
            self.now,
        );
        let skipped =
            Vec::from_iter(status.stages.iter().filter(|stage| stage.clusters.is_empty()).map(|stage| &stage.name));
        let skipped = (!skipped.is_empty())
            .then(|| format!("These stages have no cluster that could prove a revision: {}", listed(&skipped)));
        let left_out = (!left_out.is_empty()).then(|| left_out.join("; "));
        for (type_, reason, message) in
            [(STAGES_SKIPPED, "NoCluster", skipped), (OBJECTS_LEFT_OUT, "NotCovered", left_out)]
        {
            match message {
                Some(message) => {
                    conditions::set(&mut status.conditions, Condition::new(type_, true, reason, message), self.now)
                }
                None => conditions::remove(&mut status.conditions, type_),
            };
        }

        let (before, status): (RolloutStatus, _) = (self.stored.status()?, &self.rollout.status);
        let written = self.stored.update_status(&self.state.cx.hub, |stored| stored.clone_from(status)).await;
        if written.context("cannot write the status")?.is_some() {
            self.announce(&before, status);
        }
        self.remember(|memory| memory.series.show(self.stored.key(), status));
        Ok(())
    }

    fn announce(&self, before: &RolloutStatus, after: &RolloutStatus) {
        let (events, rollout, target) = (&self.state.cx.events, &self.stored, after.target);
        let count = |result| REVISIONS.with_label_values(&[result]).inc();
        if before.stable > 0 && target != before.target && after.holds_edits() {
            let changes = after.record(target).map(|record| record.changes.join("; ")).unwrap_or_default();
            events.normal(rollout, "RevisionStarted", format!("Revision {target}: {changes}"));
            count("started");
        }
        if before.stable > 0 && after.stable != before.stable && !after.holds_edits() {
            events.normal(rollout, "RevisionCompleted", format!("Revision {target} is stable"));
            count("completed");
        }
        if after.failure.is_some() && (before.failure.is_none() || target != before.target) {
            events.warning(rollout, "RevisionFailed", &after.message);
            count("failed");
        }
        if after.waiting_for != before.waiting_for
            && after.waiting_for.as_ref().is_some_and(|it| it.reason == WaitReason::Approval)
        {
            events.normal(rollout, "ApprovalNeeded", &after.message);
        }
    }
}
