//! The execution queue: brings one Work's member in line with it, and records how that went.

use std::{sync::Arc, time::Duration};

use flotilla_api::{ObjectKey, keys};
use flotilla_informer::Object;
use flotilla_runtime::{Outcome, Priority};
use serde_json::json;

use crate::{
    deliver::deliver,
    record::{Hindrance, Record},
    state::{Delivery, Destination, Error},
    view::WorkView,
    withdraw::withdraw,
};

/// How soon a Work is to be looked at again, if nothing wakes it before.
pub(crate) type Again = Option<Duration>;

pub(crate) async fn reconcile(delivery: Arc<Delivery>, key: ObjectKey, priority: Priority) -> Result<Outcome, Error> {
    let work = delivery.work(&key).await?;
    let earlier = delivery.records.lock().get(&key).cloned();
    let mut record = earlier.as_deref().cloned().unwrap_or_default();
    delivery.waiting.end(&key, &mut record.awaits);

    let is_present = work.is_some();
    let result = match work.or_else(|| record.departed.clone()) {
        Some(work) => execute(&delivery, work, &mut record).await,
        None => Ok(None),
    };

    if result.is_ok() && record.hindrance.is_none() {
        delivery.brake.finish(&key);
    }
    if (is_present && !record.uid.is_empty()) || record.departed.is_some() {
        delivery.records.lock().insert(key.clone(), Arc::new(record));
    } else {
        delivery.waiting.end(&key, &mut record.awaits);
        delivery.records.lock().remove(&key);
        delivery.brake.finish(&key);
    }
    delivery.reports.add(key, priority);
    Ok(result?.map_or(Outcome::Done, Outcome::After))
}

async fn execute(delivery: &Delivery, work: Arc<Object>, record: &mut Record) -> Result<Again, Error> {
    let destination = delivery.destination_of(work.key()).await?;
    if matches!(destination, Destination::NotOurs) {
        *record = Record::default();
        return Ok(None);
    }
    let mut work = WorkView::read(&work)?;
    if record.uid == work.object.uid() {
        record.advance(&work);
    } else {
        let predecessor = std::mem::replace(record, Record::recall(&work));
        record.succeed(&predecessor);
    }
    if work.object.is_deleting() {
        return withdraw(delivery, &work, destination, record).await;
    }
    let Destination::Push(member) = destination else {
        *record = Record::default();
        return Ok(None);
    };
    admit(delivery, &work).await?;
    if work.is_suspended || !member.cluster.is_ready() {
        let is_hindered = !work.is_suspended && !record.dropped.is_empty();
        record.stand_by(is_hindered.then_some(Hindrance::MemberNotReady));
        return Ok(None);
    }
    Ok(deliver(delivery, &mut work, &member, record).await)
}

/// Gives a hand-written Work its id and finalizer, before anything of it reaches the member.
async fn admit(delivery: &Delivery, work: &WorkView) -> Result<(), Error> {
    let mut finalizers = work.object.finalizers();
    let has_finalizer = finalizers.iter().any(|finalizer| finalizer == keys::WORK_FINALIZER);
    if has_finalizer && work.object.label(keys::WORK_ID).as_ref() == Some(&work.id) {
        return Ok(());
    }
    if !has_finalizer {
        finalizers.push(keys::WORK_FINALIZER.to_owned());
    }
    let patch = json!({"metadata": {"labels": {keys::WORK_ID: work.id}, "finalizers": finalizers}});
    let patched = delivery.cx.hub.merge_patch(&work.object, patch).await;
    patched.map(drop).map_err(|error| Error::Hub("give the Work its id and finalizer", error))
}
