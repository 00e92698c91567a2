//! Deals with the Works of a binding that is terminating or gone.

use std::time::{Duration, Instant};

use flotilla_api::{
    ObjectKey, ObjectMeta,
    binding::{Binding, ObjectReference},
    keys,
    work::Work,
};
use flotilla_hub::{
    Cached,
    preserve::{self, PreserveByCluster},
};
use flotilla_informer::Object;
use flotilla_runtime::{Outcome, Result};
use flotilla_work::{WorkView, is_being_uninstalled, read_template, template_of};

use crate::{
    plan::{
        deletion::{self, DeletionCause},
        draft::Draft,
        held::manifest_of,
    },
    state::State,
};

/// How often Works without a binding look for their template, because no event tells of the template's deletion.
const TEMPLATE_POLL: Duration = Duration::from_secs(30);
/// How long a restored Work with neither binding nor template is left alone, as the restore may be about to bring them.
const RESTORE_GRACE: Duration = Duration::from_secs(90);

impl State {
    /// Removes the Works of a terminating binding, or leaves them to its successor. Does not wait for the members.
    pub(super) async fn finalize(&self, stored: &Object, binding: &Binding, works: &[Cached<Work>]) -> Result<()> {
        if !works.is_empty() {
            let template = read_template(&self.cx.hub, &binding.spec.resource).await?;
            match deletion::cause(binding, template.as_deref(), works) {
                Some(DeletionCause::BindingDeleted) if is_being_uninstalled(&self.cx.hub, stored).await? => {}
                Some(cause) => self.remove_all(binding, works, cause).await?,
                None => {}
            }
        }
        Ok(self.cx.hub.remove_finalizers(stored, &[keys::binding_finalizer(stored.namespace())]).await?)
    }

    async fn remove_all(&self, binding: &Binding, works: &[Cached<Work>], cause: DeletionCause<'_>) -> Result<()> {
        let preserve = match preserve::of_claim(&self.cx.hub, &binding.metadata).await? {
            None if binding.spec.placement.is_none() => self.preserve_of_parents(binding).await?,
            preserve => preserve,
        };
        let preserve = preserve.or(binding.spec.preserve_resources_on_deletion);
        let (by_cluster, targets) = (PreserveByCluster::of(&binding.metadata), binding.spec.expected_clusters());
        let preserve_in = |cluster: &str| by_cluster.get(cluster).filter(|_| !targets.contains(cluster)).or(preserve);
        self.remove_works(&binding.metadata.key(), works, cause, preserve_in).await
    }

    /// Removes the Works of a binding that is gone, once their template is gone too.
    pub(super) async fn clean_up_after(&self, key: &ObjectKey) -> Result<Outcome> {
        let mut works = self.works.of_binding(key, None);
        works.retain(|work| !work.is_deleting());
        let Some(work) = works.first() else { return Ok(Outcome::Gone) };
        if self.cx.hub.get(&Binding::gvk(key.namespace()), key).await?.is_some() {
            return Ok(Outcome::Retry);
        }
        if let Some(template) = template_of(&WorkView::outline(work)?)
            && let Some(live) = read_template(&self.cx.hub, &template).await?
        {
            // With the UID from before a restore, a later unjoin would take the template for deleted.
            let template = ObjectReference { uid: live.uid().to_owned(), ..template };
            for work in &works {
                let mut draft = Draft::update(work.decode()?);
                draft.record_template(&template);
                match work.label(keys::LEFT_BEHIND) {
                    Some(_) => self.leave_behind(key, work, draft, DeletionCause::BindingDeleted, None).await?,
                    None => drop(self.store(work, draft).await?),
                }
            }
            return Ok(Outcome::After(TEMPLATE_POLL));
        }
        let restored = self.restored.lock().get(key).map(Instant::elapsed);
        if let Some(wait) = restored.and_then(|since| RESTORE_GRACE.checked_sub(since)) {
            return Ok(Outcome::After(wait.min(TEMPLATE_POLL)));
        }
        // The manifest has inherited the template's claim.
        let work = work.decode()?;
        let claim = manifest_of(&work).and_then(|manifest| manifest.get("metadata")).cloned();
        let claim: ObjectMeta = claim.and_then(|claim| serde_json::from_value(claim).ok()).unwrap_or_default();
        let preserve = preserve::of_policy(&self.cx.hub, &claim).await?;
        self.remove_works(key, &works, DeletionCause::TemplateDeleted, |_| preserve).await.map(|()| Outcome::Done)
    }

    /// Whether any workload that needs this dependency is to be preserved; `None` if none of them is known.
    async fn preserve_of_parents(&self, binding: &Binding) -> Result<Option<bool>> {
        let mut preserve = None;
        for parent in &binding.spec.required_by {
            let key = ObjectKey::new(&parent.namespace, &parent.name);
            let Some(parent) = self.bindings.get(&key).found() else { continue };
            preserve = Some(preserve::of_binding(&self.cx.hub, &parent.read()?).await?);
            if preserve == Some(true) {
                break;
            }
        }
        Ok(preserve)
    }
}
