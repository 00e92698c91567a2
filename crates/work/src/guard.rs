//! Holds deletions on members until a user releases them: the deletion guard, and the brake on their rate.
//!
//! A held deletion is a terminating Work that keeps its finalizer, so a new process finds each one again. That a whole
//! member is held is kept in the reason of its Cluster's condition.

mod forecast;
mod ledger;

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use flotilla_api::{
    Condition, ObjectKey,
    cluster::{Cluster, DELETIONS_HELD},
    conditions,
    keys::{self, RELEASE_DELETIONS},
    names,
    policy::PropagationPolicy,
    work::{APPLIED, Health, Work, WorkStatus},
};
use flotilla_hub::{Bindings, Cached, Store, Works};
use flotilla_runtime::{Context, Controller, Outcome, Priority, Queue, Result, ResultExt, metrics::int_gauge};
use parking_lot::Mutex;
use prometheus::IntGaugeVec;

pub use self::ledger::Hold;
use self::ledger::{Ledger, MOST_OBJECTS, Move};
use crate::{
    Displacement, Reason, Review, WorkFlags, WorkView,
    conditions::{DELETION_HELD, REMOVAL_PENDING, WAITING_FOR_REVIEW, set_on_cluster},
    view::named_binding,
};

/// How often the bindings of waiting deletions are looked up in the cache.
const POLL: Duration = Duration::from_millis(500);

static HELD: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    int_gauge("flotilla_held_deletions", "Works with a deletion that waits for a release.", &["member_cluster"])
});

/// Decides which deletions go ahead, for the members of one way of delivery.
pub struct Guard {
    cx: Context,
    flags: WorkFlags,
    serves: fn(&Cluster) -> bool,
    /// Where a Work goes when its deletion has to be asked for again.
    deliveries: Queue<ObjectKey>,
    members: Queue<String>,
    ledgers: Mutex<HashMap<String, Ledger>>,
    clusters: Store<Cluster>,
    works: Works,
    /// `None` in an agent, which may read neither. It is asked about no move, so only its brake holds anything.
    placements: Option<(Bindings, Store<PropagationPolicy>)>,
}

impl Guard {
    /// A guard for the Clusters that `serves` accepts. `name` labels its queue.
    pub fn new(
        cx: &Context,
        flags: WorkFlags,
        name: &'static str,
        serves: fn(&Cluster) -> bool,
        deliveries: Queue<ObjectKey>,
    ) -> Arc<Self> {
        Arc::new(Self {
            cx: cx.clone(),
            flags,
            serves,
            deliveries,
            members: cx.queue(name, flags.concurrent_work_syncs).build(),
            ledgers: Mutex::default(),
            clusters: Store::watch(&cx.hub),
            works: Works::of(cx),
            placements: cx.pull_member().is_none().then(|| (Bindings::of(cx), Store::watch(&cx.hub))),
        })
    }

    /// Keeps the Clusters' conditions and obeys their annotations, until it is dropped.
    pub async fn run(self: &Arc<Self>) {
        // A release must work even if one of these kinds cannot be listed.
        self.works.settled().await;
        if let Some((bindings, policies)) = &self.placements {
            bindings.settled().await;
            policies.settled().await;
        }
        let controller = Controller::new(self, &self.members).watches(&self.clusters, |_, change, queue| {
            queue.with_priority(Priority::Normal).add(change.key().name().into());
        });
        controller.run(Self::reconcile).await;
    }

    /// Whether `work` may now delete the object that `id` stands for. If not, the Work is queued when that may change.
    pub fn admit(&self, cluster: &Cluster, work: &WorkView, reason: &Reason, id: &str) -> Result<(), Hold> {
        if work.is_released() {
            return Ok(());
        }
        let moved = match reason {
            Reason::Displaced(displacement) => self.guarded_move(work, displacement),
            _ => None,
        };
        let admitted = self.with(cluster, |ledger| ledger.admit(work.key(), id, moved, Instant::now()));
        admitted.inspect_err(|_| self.members.add_after(cluster.metadata.name.clone(), Priority::Urgent, POLL))
    }

    /// Takes back an admission that deleted nothing.
    pub fn refund(&self, cluster: &Cluster, id: &str) {
        self.with(cluster, |ledger| ledger.refund(id));
    }

    /// Whether the Cluster's annotation has released `work`, which has yet to finish.
    pub fn has_released(&self, cluster: &Cluster, work: &ObjectKey) -> bool {
        self.with(cluster, |ledger| ledger.is_released(work))
    }

    /// Notes that `work` has nothing left to delete.
    pub fn finish(&self, work: &ObjectKey) {
        let Some(member) = names::cluster_of(work.namespace()) else { return };
        if let Some(ledger) = self.ledgers.lock().get_mut(member) {
            ledger.finish(work);
        }
    }

    /// A copy waits for its template's next binding even with the guard off, as nothing has asked for its deletion.
    fn guarded_move(&self, work: &WorkView, displacement: &Displacement) -> Option<Move> {
        let destinations = displacement.destinations.as_ref();
        (self.flags.deletion_guard || destinations.is_none()).then(|| Move {
            is_taken: destinations.is_some_and(|clusters| self.is_taken(work, clusters)),
            was_held: is_held(&work.status),
            displacement: displacement.clone(),
        })
    }

    /// Whether one of `clusters` is Ready and has a copy of the template of `leaving`.
    fn is_taken(&self, leaving: &WorkView, clusters: &BTreeSet<String>) -> bool {
        let binding = leaving.binding();
        let holds_copy = |work: &Cached<Work>| {
            !work.is_deleting()
                && named_binding(work) == binding
                && work.status().is_ok_and(|status| shows_copy(&status))
        };
        let cluster = |name| self.clusters.get(&ObjectKey::global(name)).found()?.shared().ok();
        clusters.iter().filter(|name| cluster(name).is_some_and(|it| it.is_ready())).any(|name| {
            let namespace = names::execution_namespace(name);
            match self.works.get(&ObjectKey::new(&namespace, leaving.key().name())).found() {
                Some(work) => holds_copy(&work),
                // An override may have given the object, and so its Work, another name there.
                None => self.works.in_namespace(&namespace).iter().any(holds_copy),
            }
        })
    }

    fn with<T>(&self, cluster: &Cluster, action: impl FnOnce(&mut Ledger) -> T) -> T {
        let recalled = || {
            let held = conditions::find(&cluster.status.conditions, DELETIONS_HELD).filter(|held| held.is_true());
            let hold = held.and_then(|held| [Hold::Mass, Hold::Rate].into_iter().find(|it| it.reason() == held.reason));
            let hold = hold.filter(|it| self.flags.deletion_guard || *it == Hold::Rate);
            Ledger::new(self.flags.max_member_deletions, hold)
        };
        action(self.ledgers.lock().entry(cluster.metadata.name.clone()).or_insert_with(recalled))
    }

    async fn reconcile(self: Arc<Self>, name: String) -> Result<Outcome> {
        let object = self.clusters.get(&ObjectKey::global(&name)).known()?;
        let cluster = object.as_ref().and_then(|object| object.shared().ok()).filter(|cluster| (self.serves)(cluster));
        let Some((object, cluster)) = object.zip(cluster) else {
            if self.ledgers.lock().remove(&name).is_some() {
                // Removing fails only for a series that is not there.
                let _ = HELD.remove_label_values(&[&name]);
            }
            return Ok(Outcome::Done);
        };
        // An agent may not remove the annotation. The manager does, and annotates the held Works instead.
        let is_agent = self.cx.pull_member().is_some();
        if !is_agent && object.annotation(RELEASE_DELETIONS).is_some_and(|value| value != "false") {
            return self.release(&object, &cluster).await.map(|()| Outcome::Wait(Duration::ZERO));
        }
        self.wake_due(&cluster);
        let (holds, next) = self.with(&cluster, |ledger| (ledger.holds(), next_check(ledger)));
        HELD.with_label_values(&[&name]).set(holds.len().try_into().unwrap_or(i64::MAX));
        let says_held = conditions::is_true(&cluster.status.conditions, DELETIONS_HELD);
        let condition = match holds.into_iter().max() {
            // The manager may hold other deletions on this member, and has the last word.
            Some(_) if is_agent && says_held => return Ok(next),
            Some(hold) => Condition::new(DELETIONS_HELD, true, hold.reason(), self.describe(hold, &name)),
            // After a restart, the Works that were held have yet to ask again.
            None if says_held && self.may_yet_ask(&cluster) => {
                return Ok(if next == Outcome::Done { Outcome::After(POLL * 4) } else { next });
            }
            None => {
                self.with(&cluster, Ledger::relax);
                Condition::new(DELETIONS_HELD, false, "NothingHeld", "No deletion is held.")
            }
        };
        if set_on_cluster(&self.cx.hub, &object, &condition).await? && condition.is_true() {
            tracing::warn!(cluster = name, reason = condition.reason, "holding deletions");
            self.cx.events.warning(&object, DELETIONS_HELD, condition.message);
        }
        Ok(next)
    }

    /// Queues the Works whose wait may be over.
    fn wake_due(&self, cluster: &Cluster) {
        let Some((bindings, policies)) = &self.placements else { return };
        let now = Instant::now();
        let mut due = Vec::new();
        if let Some(batch) = self.with(cluster, |ledger| ledger.due_batch(now)) {
            let objects = forecast::objects_leaving(&self.works, bindings, policies, cluster, &batch);
            due = self.with(cluster, |ledger| ledger.record_size(&batch, objects));
        }
        let version = |key: &ObjectKey| Some(bindings.get(key).found()?.resource_version().to_owned());
        due.extend(self.with(cluster, |ledger| ledger.take_outdated(version, now)));
        due.into_iter().for_each(|work| self.deliveries.add(work, Priority::Normal));
    }

    async fn release(&self, object: &Cached<Cluster>, cluster: &Cluster) -> Result<()> {
        let held = self.removing(cluster).into_iter().filter(|(_, status)| is_held(status));
        let held = held.map(|(work, _)| work.key().clone());
        // The annotation goes first: left behind, it would release deletions that nobody has seen.
        let patched =
            object.patch(&self.cx.hub, |cluster| drop(cluster.metadata.annotations.remove(RELEASE_DELETIONS)));
        patched.await.context("cannot remove the annotation that releases deletions")?;
        let works = self.with(cluster, |ledger| ledger.release(held));
        if !works.is_empty() {
            let message = format!("The held deletions of {} Works go ahead.", works.len());
            self.cx.events.normal(object, "DeletionsReleased", message);
        }
        works.into_iter().for_each(|work| self.deliveries.add(work, Priority::Normal));
        Ok(())
    }

    fn may_yet_ask(&self, cluster: &Cluster) -> bool {
        self.removing(cluster).iter().any(|(work, status)| !cluster.is_ready() || is_undecided(work, status))
    }

    /// The member's Works that have something to remove, whether or not they have asked this process yet.
    fn removing(&self, cluster: &Cluster) -> Vec<(Cached<Work>, WorkStatus)> {
        let works = self.works.in_cluster(&cluster.metadata.name);
        let removing = |work: &Cached<Work>| {
            let status: WorkStatus = work.status().ok()?;
            let is_removing = match work.is_deleting() {
                true => work.has_finalizer(keys::WORK_FINALIZER),
                false => conditions::is_true(&status.conditions, REMOVAL_PENDING),
            };
            is_removing.then(|| (work.clone(), status))
        };
        works.iter().filter_map(removing).collect()
    }

    fn describe(&self, hold: Hold, member: &str) -> String {
        let cause = match (hold, self.flags.max_member_deletions) {
            (Hold::Rate, Some(rate)) => format!("there were more than {} within {:?}", rate.count, rate.window),
            (Hold::Mass, _) => format!("one change would take more than {MOST_OBJECTS} objects off it"),
            _ => "they would remove the last copies of templates that still exist".to_owned(),
        };
        let by_kubectl = format!(", or kubectl annotate cluster {member} {RELEASE_DELETIONS}=true");
        let by_kubectl = if self.cx.pull_member().is_some() { "" } else { &by_kubectl };
        format!(
            "Deletions on this member are held, as {cause}. Undo the change to call them off. To see them and let them \
             go ahead: flotilla release-deletions {member}{by_kubectl}"
        )
    }
}

impl Hold {
    /// The Work's `RemovalPending` condition. A wait that ends by itself within seconds has none.
    pub fn condition(self) -> Option<Condition> {
        let cause = match self {
            Self::Deciding => return None,
            Self::LastCopy => "no other cluster has taken the template, so this may be its last copy".to_owned(),
            Self::Mass => format!("one change would take more than {MOST_OBJECTS} objects off the member"),
            Self::Rate => "the member's deletions have passed --max-member-deletions".to_owned(),
        };
        Some(Condition::new(REMOVAL_PENDING, true, DELETION_HELD, format!("The deletion is held, as {cause}.")))
    }

    fn reason(self) -> &'static str {
        match self {
            Self::Deciding | Self::LastCopy => "LastCopies",
            Self::Mass => "MassDeletion",
            Self::Rate => "RateExceeded",
        }
    }
}

/// A dry run waits for a decision, because a deletion may follow it. It does not wait for a user's release.
fn next_check(ledger: &Ledger) -> Outcome {
    match ledger.is_waiting() {
        true if ledger.is_deciding(Instant::now()) => Outcome::Wait(POLL),
        true => Outcome::After(POLL),
        false => Outcome::Done,
    }
}

fn is_held(status: &WorkStatus) -> bool {
    conditions::find(&status.conditions, REMOVAL_PENDING).is_some_and(|pending| pending.reason == DELETION_HELD)
}

/// An agent's ledger lacks what its manager holds, so the manager's review counts too.
fn is_undecided(work: &Cached<Work>, status: &WorkStatus) -> bool {
    let pending = conditions::find(&status.conditions, REMOVAL_PENDING).filter(|pending| pending.is_true());
    pending.is_none_or(|pending| [DELETION_HELD, WAITING_FOR_REVIEW].contains(&pending.reason.as_str()))
        || (work.annotation(RELEASE_DELETIONS).is_none() && Review::recorded(work).is_some_and(|it| it.hold.is_some()))
}

/// A copy that has refused a later edit is still a copy.
fn shows_copy(status: &WorkStatus) -> bool {
    conditions::is_true(&status.conditions, APPLIED)
        || status.manifest_statuses.iter().any(|entry| entry.health.is_some_and(|health| health != Health::Unknown))
}
