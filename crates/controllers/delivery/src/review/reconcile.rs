//! Reviews one Work, and follows up on one that its agent has let go for a successor.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use flotilla_api::{ObjectKey, cluster::Cluster, keys, names};
use flotilla_hub::{Cached, Store, Works};
use flotilla_informer::Object;
use flotilla_runtime::{Context, Election, Outcome, PerKey, Result, ResultExt, metrics::counter};
use flotilla_work::{Guard, Hold, Reason, Review, WorkView};
use parking_lot::Mutex;
use prometheus::IntCounterVec;
use serde_json::json;

use super::{ALWAYS, UNTIL_HAND_BACK, plan};
use crate::waiting::{Awaited, Waiting};

/// No event tells of a Namespace's deletion, as one does of a binding's.
const NAMESPACE_POLL: Duration = Duration::from_secs(10);

static REVIEWS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter("flotilla_deletion_reviews_total", "Reviews that were given to the agents of Pull members.", &["result"])
});

pub(super) struct State {
    pub cx: Context,
    pub guard: Arc<Guard>,
    pub works: Works,
    pub clusters: Store<Cluster>,
    /// The Works whose objects stay for a successor, until that exists.
    pub replaced: PerKey<ObjectKey, Arc<Object>>,
    pub waiting: Mutex<Waiting>,
}

/// Tells the Cluster's agent that a manager reviews its deletions.
pub(super) async fn offer_reviews(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(cluster) = state.clusters.get(&key).known()?.filter(plan::has_our_agent) else { return Ok(Outcome::Gone) };
    let is_beside = match Election::is_won_by_karmada(&state.cx.hub).await {
        Err(error) if error.is_forbidden() => true,
        read => read.context("cannot read the Lease of Karmada's manager")?,
    };
    let offer = if is_beside { ALWAYS } else { UNTIL_HAND_BACK };
    if cluster.annotation(keys::REVIEW_DELETIONS).as_deref() != Some(offer) {
        let patch = json!({"metadata": {"annotations": {keys::REVIEW_DELETIONS: offer}}});
        state.cx.hub.merge_patch(&cluster, patch).await.context("cannot annotate the Cluster")?;
    }
    Ok(Outcome::Done)
}

pub(super) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let (stored, member) = (state.works.get(&key).known()?, state.member_of(&key)?);
    state.waiting.lock().end(&key);
    let replaced = state.replaced.lock().get(&key).cloned();
    let outcome = match (member, stored, replaced) {
        (Some(member), Some(stored), _) => state.serve(&WorkView::outline(&stored)?, &member).await?,
        (Some(member), None, Some(gone)) if !member.is_deleting() => {
            state.follow_up(&WorkView::outline(&gone)?, &member).await?
        }
        _ => Outcome::Gone,
    };
    if outcome == Outcome::Gone {
        state.waiting.lock().end(&key);
        state.replaced.lock().remove(&key);
        state.guard.finish(&key);
    }
    Ok(outcome)
}

impl State {
    /// The Work's Cluster, if that is a Pull member's.
    pub(super) fn member_of(&self, work: &ObjectKey) -> Result<Option<Cached<Cluster>>> {
        let Some(name) = names::cluster_of(work.namespace()) else { return Ok(None) };
        let cluster = self.clusters.get(&ObjectKey::global(name)).known()?;
        Ok(cluster.filter(|cluster| cluster.shared().is_ok_and(|cluster| cluster.is_pull())))
    }

    async fn serve(&self, work: &WorkView, member: &Cached<Cluster>) -> Result<Outcome> {
        let cluster = member.shared()?;
        // The agent's own brake may hold the Work too, and an agent heeds only the Work's annotation.
        if self.guard.has_released(&cluster, work.key()) {
            self.annotate(work, keys::RELEASE_DELETIONS, Some(work.object.generation().to_string())).await?;
            self.guard.finish(work.key());
            return Ok(Outcome::Wait(Duration::ZERO));
        }
        if !plan::is_asked_for(work) {
            return Ok(if work.object.is_deleting() { Outcome::Done } else { Outcome::Gone });
        }
        // The agent acts on an earlier review until a new one is stored.
        self.note_successor(work, Review::recorded(&work.object).as_ref());
        let mut review = self.review(work, member).await?;
        let doomed = plan::to_delete(work, &review, &cluster);
        if doomed.is_empty() || work.is_released() {
            self.guard.finish(work.key());
        } else if !cluster.is_ready() {
            // What allows the deletion now may be untrue when the member returns.
            if Review::recorded(&work.object).is_some_and(|earlier| earlier.hold.is_none()) {
                self.annotate(work, keys::DELETION_REVIEW, None).await?;
            }
            return Ok(Outcome::Done);
        }
        let admit =
            |target| self.guard.admit(&cluster, work, &review.reason, &format!("{} {target}", work.object.uid()));
        review.hold = doomed.iter().try_for_each(admit).err();
        if review.hold != Some(Hold::Deciding) {
            self.publish(work, &review, doomed.is_empty()).await?;
        }
        Ok(Outcome::Done)
    }

    async fn review(&self, work: &WorkView, member: &Cached<Cluster>) -> Result<Review> {
        // The waits begin before the reason is read, so that no change of it is missed.
        self.waiting.lock().begin(work.key(), Awaited::Cluster(member.name().to_owned()));
        if let Some(binding) = work.binding() {
            self.waiting.lock().begin(work.key(), Awaited::Binding(binding));
        }
        Review::of(&self.cx, work, member).await
    }

    async fn publish(&self, work: &WorkView, review: &Review, keeps_all: bool) -> Result<()> {
        // Before the write, whose answer may be lost.
        self.note_successor(work, Some(review));
        if self.annotate(work, keys::DELETION_REVIEW, Some(review.annotation(&work.object)?)).await? {
            let result = if keeps_all { "keep" } else { review.hold.map_or("delete", |_| "hold") };
            REVIEWS.with_label_values(&[result]).inc();
        }
        if review.reason != Reason::Successor {
            self.replaced.lock().remove(work.key());
        }
        Ok(())
    }

    fn note_successor(&self, work: &WorkView, review: Option<&Review>) {
        if review.is_some_and(|review| review.reason == Reason::Successor) {
            self.replaced.lock().insert(work.key().clone(), work.object.clone());
        }
    }

    /// Returns whether that took a write.
    async fn annotate(&self, work: &WorkView, key: &str, value: Option<String>) -> Result<bool> {
        if work.object.annotation(key) == value {
            return Ok(false);
        }
        let patched = self.cx.hub.merge_patch(&work.object, json!({"metadata": {"annotations": {key: value}}})).await;
        patched.map(|_| true).context("cannot annotate the Work")
    }

    /// If the successor of `gone` will not come after all, only another Work's deletion can tell the agent.
    async fn follow_up(&self, gone: &WorkView, member: &Cached<Cluster>) -> Result<Outcome> {
        let reason = self.review(gone, member).await?.reason;
        if reason == Reason::Successor {
            return Ok(if gone.binding().is_some() { Outcome::Done } else { Outcome::After(NAMESPACE_POLL) });
        }
        if plan::has_leftovers(gone, &reason) {
            let revived = self.cx.hub.create(&plan::revived(gone.object.to_value()?)).await;
            let revived = revived.context("cannot make the Work again to delete its objects")?;
            // If this fails, the Work's binding or owner has it deleted.
            self.delete_unchanged(revived).await?;
            self.replaced.lock().remove(gone.key());
            return Ok(Outcome::Done);
        }
        Ok(Outcome::Gone)
    }

    /// Deletes `work` unless its spec changes first. The agent's writes of the status do not count.
    async fn delete_unchanged(&self, mut work: Arc<Object>) -> Result<()> {
        loop {
            let conflict = match self.cx.hub.delete(&work).await {
                Err(error) if error.is_conflict() => error,
                deleted => return Ok(deleted?),
            };
            let live = self.cx.hub.get(work.gvk(), work.key()).await?;
            match live.filter(|live| (live.uid(), live.generation()) == (work.uid(), work.generation())) {
                Some(live) if live.resource_version() != work.resource_version() => work = live,
                _ => return Err(conflict.into()),
            }
        }
    }
}
