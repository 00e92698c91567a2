//! The deletion brake. Whether it is engaged is kept in a condition of the Cluster, so a restart changes nothing.

mod allowance;

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{Condition, ObjectKey, Time, cluster::DELETIONS_HELD, conditions, keys, names, work::WorkStatus};
use flotilla_informer::Object;
use flotilla_runtime::{Context, DeletionRate, Outcome, Priority, Queue};
use parking_lot::Mutex;
use serde_json::json;

use self::allowance::Allowance;
use crate::{
    metrics,
    state::{Delivery, Destination, Error, Member},
    status,
};

/// The annotation on a Cluster that lets its held deletions go ahead. It is removed once it has.
pub(crate) const RELEASE: &str = "flotilla.io/release-deletions";
/// How often an engaged brake that holds nothing looks for Works that may still ask.
const IDLE_CHECK: Duration = Duration::from_secs(2);

pub(crate) struct Brake {
    rate: Option<DeletionRate>,
    members: Mutex<HashMap<String, Allowance>>,
    /// The names of Clusters whose condition or annotation may need a write.
    pub(crate) queue: Queue<String>,
}

impl Brake {
    pub(crate) fn new(cx: &Context) -> Self {
        let queue = cx.queue("deletion-brake", cx.settings.concurrent_work_syncs).build();
        Self { rate: cx.settings.max_member_deletions, members: Mutex::default(), queue }
    }

    /// Whether `work` may delete `object` on `member` now. If not, it is woken when it may.
    pub(crate) fn admit(&self, member: &Member, work: &ObjectKey, object: &Object) -> bool {
        let admit = |allowance: &mut Allowance| allowance.admit(work, object.uid(), Instant::now());
        let is_admitted = self.with(member, admit).unwrap_or(true);
        if !is_admitted {
            self.queue.add(member.name().to_owned(), Priority::Urgent);
        }
        is_admitted
    }

    /// Takes back an admission that deleted nothing.
    pub(crate) fn refund(&self, member: &Member, object: &Object) {
        self.with(member, |allowance| allowance.refund(object.uid()));
    }

    /// Notes that `work` has nothing left to delete.
    pub(crate) fn finish(&self, work: &ObjectKey) {
        let Some(member) = names::cluster_of(work.namespace()) else { return };
        if self.members.lock().get_mut(member).is_some_and(|allowance| allowance.finish(work)) {
            self.queue.add(member.to_owned(), Priority::Normal);
        }
    }

    /// `None` if the brake is off.
    fn with<T>(&self, member: &Member, action: impl FnOnce(&mut Allowance) -> T) -> Option<T> {
        let rate = self.rate?;
        let recalled = || Allowance::new(rate.count as usize, rate.window, says_held(member));
        Some(action(self.members.lock().entry(member.name().to_owned()).or_insert_with(recalled)))
    }
}

/// Obeys a Cluster's annotation and brings its condition up to date.
pub(crate) async fn reconcile(delivery: Arc<Delivery>, name: String) -> Result<Outcome, Error> {
    let brake = &delivery.brake;
    let Destination::Push(member) = delivery.destination(&name).await? else {
        brake.members.lock().remove(&name);
        return Ok(Outcome::Done);
    };
    let is_released = member.object.annotation(RELEASE).is_some_and(|value| value != "false");
    let is_idle = brake.with(&member, |allowance| allowance.is_engaged() && allowance.held() == 0) == Some(true);
    let waiting = if is_released || is_idle { removing_works(&delivery, &name).await } else { Vec::new() };
    if is_released {
        // The annotation goes first: left behind, it would release deletions that nobody has seen.
        let patch = json!({"metadata": {"annotations": {RELEASE: null}}});
        let patched = delivery.cx.hub.merge_patch(&member.object, patch).await;
        patched.map_err(|error| Error::Hub("remove the annotation that releases deletions", error))?;
        release(&delivery, &member, waiting);
        return Ok(Outcome::After(Duration::ZERO));
    }
    if is_idle && waiting.is_empty() {
        brake.with(&member, Allowance::relax);
    }
    let (is_engaged, held) =
        brake.with(&member, |allowance| (allowance.is_engaged(), allowance.held())).unwrap_or_default();
    metrics::set_held_deletions(&name, held);
    publish(&delivery, &member, brake.rate.filter(|_| is_engaged)).await?;
    Ok(if is_engaged && held == 0 { Outcome::After(IDLE_CHECK) } else { Outcome::Done })
}

fn release(delivery: &Delivery, member: &Member, waiting: Vec<ObjectKey>) {
    let works = delivery.brake.with(member, |allowance| allowance.release(waiting)).unwrap_or_default();
    if !works.is_empty() {
        let message = format!("The held deletions of {} Works go ahead.", works.len());
        delivery.cx.events.normal(&member.object, "DeletionsReleased", message);
    }
    for work in works {
        delivery.executions.add(work, Priority::Normal);
    }
}

/// The member's Works that have something to remove, whether or not they have asked this process yet.
async fn removing_works(delivery: &Delivery, member: &str) -> Vec<ObjectKey> {
    delivery.works.synced().await;
    let is_removing = |work: &&Arc<Object>| match work.is_deleting() {
        true => work.has_finalizer(keys::WORK_FINALIZER),
        false => work.status::<WorkStatus>().is_ok_and(|status| status::has_pending_removal(&status)),
    };
    let works = delivery.works.in_namespace(&names::execution_namespace(member));
    works.iter().filter(is_removing).map(|work| work.key().clone()).collect()
}

/// Writes the condition. `exceeded` is the rate if the brake is engaged.
async fn publish(delivery: &Delivery, member: &Member, exceeded: Option<DeletionRate>) -> Result<(), Error> {
    let condition = match exceeded {
        Some(DeletionRate { count, window }) => {
            let message = format!(
                "Deletions on this member are held, as there were more than {count} within {window:?}. \
                 To let them go ahead: kubectl annotate cluster {} {RELEASE}=true",
                member.name()
            );
            Condition::new(DELETIONS_HELD, true, "RateExceeded", message)
        }
        None if says_held(member) => Condition::new(DELETIONS_HELD, false, "NothingHeld", "No deletion is held."),
        None => return Ok(()),
    };
    let mut all = member.cluster.status.conditions.clone();
    if !conditions::set(&mut all, condition.clone(), Time::now()) {
        return Ok(());
    }
    let patched = delivery.cx.hub.merge_patch_status(&member.object, json!({"status": {"conditions": all}})).await;
    patched.map_err(|error| Error::Hub("write the Cluster's condition", error))?;
    if condition.is_true() {
        tracing::warn!(cluster = member.name(), "holding deletions");
        delivery.cx.events.warning(&member.object, DELETIONS_HELD, condition.message);
    }
    Ok(())
}

fn says_held(member: &Member) -> bool {
    conditions::is_true(&member.cluster.status.conditions, DELETIONS_HELD)
}
