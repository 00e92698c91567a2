//! Brings a rollout's revisions, and its list of covered objects, in line with the live templates.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{
    Time,
    rollout::{FINALIZER, RevisionRecord, StagedRollout},
};
use flotilla_revisions::{Revision, template_id};
use flotilla_runtime::{QuietPeriod, QuietTimer, Result};

use super::pass::Pass;
use crate::{
    plan::{
        changes, history,
        templates::{self, Edit, Template},
    },
    state::Inputs,
};

/// How long templates must stay as they are before a revision is cut, so that one `helm upgrade` makes one revision.
const QUIET: QuietPeriod = QuietPeriod { length: Duration::from_secs(3), longest_wait: Duration::from_secs(30) };

impl Pass<'_> {
    /// Cuts a revision if one is due. Returns how much longer an edit has to wait for that.
    pub(super) async fn follow_templates(&mut self, inputs: &Inputs) -> Result<Option<Duration>> {
        let is_first = self.rollout.status.stable == 0;
        if is_first && (inputs.templates.is_empty() || self.rollout.metadata.is_deleting()) {
            return Ok(None);
        }
        self.adopt(&inputs.templates).await?;
        let edit = templates::edit(&inputs.templates, self.stable.as_deref(), self.target.as_deref());
        // Protection starts at once, unless the templates are still being installed.
        let is_installed = is_first && inputs.newest.is_none_or(|newest| newest.until(self.now) > QUIET.length);
        // An edit just before the rollout's deletion may not have been seen yet, nor how a template was deleted.
        let is_unsettled = self.rollout.metadata.is_deleting() || !inputs.orphaned.is_empty();
        let must_wait = !is_installed && (!matches!(edit, Edit::None) || is_unsettled);
        let mut hash = DefaultHasher::new();
        inputs.templates.iter().for_each(|it| (&it.id, it.entry.as_ref().map(|entry| entry.hash)).hash(&mut hash));
        let wait = self.remember(|memory| {
            if !must_wait {
                memory.edit = QuietTimer::default();
                return None;
            }
            if inputs.is_partial {
                memory.edit.note_change(Instant::now());
            }
            memory.edit.time_to_wait(QUIET, hash.finish(), Instant::now())
        });
        if wait.is_some() {
            return Ok(wait);
        }
        for template in &inputs.orphaned {
            self.state.disown(&self.rollout, template, false).await?;
            let id = template_id(&template.gvk(), &template.key());
            let message =
                format!("{id} was orphaned, or deleted while no manager ran; to delete its copies, delete its binding");
            self.state.cx.events.warning(&self.stored, "CopiesKept", message);
        }
        // A restore has brought neither the status nor the Secrets, so the templates may be ahead of what was stable.
        if self.rollout.lacks_status() && inputs.templates.iter().any(|it| it.is_stamped) {
            let lost = RevisionRecord { revision: 1, id: "lost".into(), created: self.now, ..Default::default() };
            history::begin(&mut self.rollout.status, lost);
        }
        match edit {
            Edit::None => {}
            Edit::Revert => history::revert(&mut self.rollout.status, self.now),
            Edit::New(revision) => self.cut(revision, inputs).await?,
        }
        self.load().await?;
        self.list(inputs).await.map(|()| None)
    }

    async fn cut(&mut self, revision: Revision, inputs: &Inputs) -> Result<()> {
        let add_finalizer = |rollout: &mut StagedRollout| {
            if !rollout.metadata.finalizers.iter().any(|finalizer| finalizer == FINALIZER) {
                rollout.metadata.finalizers.push(FINALIZER.into());
            }
        };
        if let Some(patched) = self.stored.patch(&self.state.cx.hub, add_finalizer).await? {
            self.stored = patched;
        }
        let (status, ids) = (&mut self.rollout.status, inputs.templates.iter().map(|template| &template.id));
        let changes = self.stable.as_ref().map(|stable| changes::describe(ids, stable, &revision)).unwrap_or_default();
        let mut record = RevisionRecord {
            revision: history::next_number(status),
            created: Time::now(),
            changes,
            ..Default::default()
        };
        self.state.store(self.stored.key(), &revision, &mut record).await?;
        history::begin(status, record);
        Ok(())
    }

    /// Stores every revision again, under its number, with the templates that [`Template::is_to_adopt`].
    async fn adopt(&mut self, templates: &[Template]) -> Result<()> {
        let Some((stable, target)) = self.stable.as_ref().zip(self.target.as_ref()) else { return Ok(()) };
        let adopted = Vec::from_iter(templates.iter().filter(|template| template.is_to_adopt(stable, target)));
        if adopted.is_empty() {
            return Ok(());
        }
        let mut records = self.rollout.status.revisions.clone();
        for record in &mut records {
            let Some(revision) = self.state.rollouts.revision(&self.rollout, record.revision).await? else { continue };
            let mut revision = Arc::unwrap_or_clone(revision);
            revision.templates.extend(adopted.iter().filter_map(|it| Some((it.id.clone(), it.entry.clone()?))));
            self.state.store(self.stored.key(), &revision, record).await?;
        }
        for template in adopted.iter().filter(|template| !template.is_listed) {
            self.state.own(&self.rollout, &template.object).await?;
            self.rollout.status.objects.push(template.object.clone());
        }
        self.rollout.status.revisions = records;
        self.load().await
    }

    /// Records the state of the templates that the target revision stands for, and lets go of those that leave.
    async fn list(&mut self, inputs: &Inputs) -> Result<()> {
        let mut objects = Vec::new();
        for template in &inputs.templates {
            if template.stays(&self.rollout.status) {
                self.state.own(&self.rollout, &template.object).await?;
                objects.push(template.object.clone());
            } else if template.is_listed {
                self.state.disown(&self.rollout, &template.object, template.entry.is_none()).await?;
            }
        }
        for (template, is_deleted) in &inputs.uncovered {
            self.state.disown(&self.rollout, template, *is_deleted).await?;
        }
        (self.rollout.status.objects, self.rollout.status.overrides) = (objects, inputs.overrides.clone());
        Ok(())
    }
}
