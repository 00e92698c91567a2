//! Turns changes into keys of the queues.

use std::sync::{Arc, Weak, atomic::Ordering};

use flotilla_api::{ObjectKey, binding::Binding, cluster::Cluster, names};
use flotilla_informer::{Change, ListOptions, Object, Store, Subscription};
use flotilla_interpreter::{Changes, Operation};
use flotilla_runtime::Priority;

use crate::{
    metrics,
    record::Placed,
    state::{Delivery, kinds_of},
    waiting::Awaited,
    watches::News,
};

/// Subscribes to the hub's objects, for as long as the result is kept.
pub(crate) fn subscribe(delivery: &Arc<Delivery>) -> Vec<Subscription> {
    let follow = |store: &Store, handler: fn(&Delivery, &Change)| {
        let delivery = delivery.clone();
        store.subscribe(move |change| handler(&delivery, change))
    };
    let mut subscriptions = vec![follow(&delivery.works, on_work), follow(&delivery.clusters, on_cluster)];
    if delivery.halves.execution {
        let bindings = [Binding::GVK, Binding::CLUSTER_GVK].map(|gvk| delivery.cx.hub.watch(&gvk, ListOptions::all()));
        subscriptions.extend(bindings.iter().map(|store| follow(store, on_binding)));
    }
    subscriptions
}

/// The handler of the members' caches.
pub(crate) fn on_member_news(delivery: Weak<Delivery>) -> impl Fn(&str, News<'_>) + Send + Sync {
    move |member, news| match (delivery.upgrade(), news) {
        (Some(delivery), News::Change(change)) => on_member_object(&delivery, member, change),
        (Some(delivery), News::Unwatched(kind)) => {
            let works = delivery.works.in_namespace(&names::execution_namespace(member));
            for work in works.iter().filter(|work| kinds_of(work).contains(kind)) {
                revisit(&delivery, work.key(), Priority::Background);
            }
        }
        (None, _) => {}
    }
}

/// Looks again at the Works of each kind whose interpreter changes.
pub(crate) async fn follow_interpreter(delivery: &Delivery, mut changes: Changes) {
    const OPERATIONS: [Operation; 3] = [Operation::Retain, Operation::InterpretStatus, Operation::InterpretHealth];
    loop {
        let changed = changes.next().await;
        delivery.interpreter_epoch.fetch_add(1, Ordering::Relaxed);
        for work in delivery.works.list() {
            let kinds = kinds_of(&work);
            if kinds.iter().any(|kind| OPERATIONS.into_iter().any(|operation| changed.affects(kind, operation))) {
                revisit(delivery, work.key(), Priority::Background);
            }
        }
    }
}

/// Has the Works that waited for this executed again.
pub(crate) fn announce(delivery: &Delivery, happened: &Awaited) {
    for work in delivery.waiting.take(happened) {
        delivery.executions.add(work, Priority::Normal);
    }
}

/// Execution has the Work reported when it is done.
fn revisit(delivery: &Delivery, work: &ObjectKey, priority: Priority) {
    let queue = if delivery.halves.execution { &delivery.executions } else { &delivery.reports };
    queue.add(work.clone(), priority);
}

fn on_work(delivery: &Delivery, change: &Change) {
    if change.spec_changed() {
        revisit(delivery, change.key(), Priority::of(change));
    }
    // Only a restore of the hub makes a Work vanish without a deletion.
    let has_vanished = change.new().is_none() && !change.last().is_deleting();
    if let Some(member) =
        names::cluster_of(change.key().namespace()).filter(|_| delivery.halves.execution && has_vanished)
    {
        delivery.orphans.search_again(member);
    }
    let is_news = |work: &Arc<Object>| {
        delivery.reported.lock().get(work.key()).is_none_or(|reported| reported.version != work.resource_version())
    };
    if change.old().is_some() && change.status_changed() && change.new().is_none_or(is_news) {
        delivery.reports.add(change.key().clone(), Priority::Normal);
    }
}

fn on_member_object(delivery: &Delivery, member: &str, change: &Change) {
    let named = change.old().into_iter().chain([change.last()]).filter_map(|object| flotilla_apply::work_of(object));
    let mut works: Vec<_> = named.filter(|work| names::cluster_of(work.namespace()) == Some(member)).collect();
    works.dedup();
    // Controllers copy annotations to what they make, and another control plane may use the same names.
    for work in works.iter().filter_map(|work| delivery.works.get(work).found()) {
        let may_have_drifted = || change.spec_changed() && !is_as_applied(delivery, work.key(), change);
        if delivery.halves.execution && (delivery.ends.note(work.key(), change) || may_have_drifted()) {
            delivery.executions.add(work.key().clone(), Priority::of(change));
        }
        if delivery.halves.work_status {
            delivery.reports.add(work.key().clone(), Priority::of(change).max(Priority::Normal));
        }
    }
}

/// Whether execution has already found the member's object right in this very state, as it has after its own write.
fn is_as_applied(delivery: &Delivery, work: &ObjectKey, change: &Change) -> bool {
    let Some(object) = change.new() else { return false };
    let is_it = |placed: &Placed| {
        placed.version == object.resource_version()
            && placed.target.key == *object.key()
            && placed.target.gvk == *object.gvk()
    };
    delivery
        .records
        .lock()
        .get(work)
        .is_some_and(|record| record.settled_on.is_some() && record.placed.iter().any(is_it))
}

fn on_cluster(delivery: &Delivery, change: &Change) {
    let name = change.key().name();
    let read = |cluster: &Object| cluster.memo::<Cluster>().ok();
    let is_access_new = change.differs(|cluster| read(cluster).map(|it| (it.is_ready(), it.spec.sync_mode)));
    if delivery.halves.execution && is_access_new {
        delivery.orphans.search_again(name);
    }
    match change.new() {
        Some(_) => metrics::export_member(name),
        None => metrics::forget_member(name),
    }
    if change.is_initial() {
        return;
    }
    if is_access_new {
        for work in delivery.works.in_namespace(&names::execution_namespace(name)) {
            revisit(delivery, work.key(), Priority::Background);
        }
        announce(delivery, &Awaited::Member(name.to_owned()));
    }
    if let (Some(old), Some(new)) = (change.old().and_then(|old| read(old)), read(change.last()))
        && old.status.api_enablements != new.status.api_enablements
    {
        announce(delivery, &Awaited::Kinds(name.to_owned()));
    }
}

fn on_binding(delivery: &Delivery, change: &Change) {
    if !change.is_initial() && change.differs(Object::generation) {
        delivery.latency.note_binding(change);
        announce(delivery, &Awaited::Binding(change.key().clone()));
    }
}
