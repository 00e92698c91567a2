//! The execution queue: brings one Work's member in line with it, and records how that went.

use std::{sync::Arc, time::Duration};

use flotilla_api::ObjectKey;
use flotilla_informer::Object;
use flotilla_runtime::{Outcome, Priority};
use flotilla_work::{WorkView, admit};

use crate::{
    deliver::deliver,
    finished,
    record::{Hindrance, Record},
    state::{Delivery, Destination, Error},
    withdraw::withdraw,
};

/// How soon a Work is to be looked at again, if nothing wakes it before.
pub(crate) type Again = Option<Duration>;

pub(crate) async fn reconcile(delivery: Arc<Delivery>, key: ObjectKey, priority: Priority) -> Result<Outcome, Error> {
    let work = delivery.work(&key).await?;
    let earlier = delivery.records.lock().get(&key).cloned();
    let mut record = earlier.as_deref().cloned().unwrap_or_default();
    delivery.waiting.end(&key, &mut record.awaits);
    delivery.ends.take(&key, &mut record.ends);

    let is_present = work.is_some();
    let result = match work.or_else(|| record.departed.clone()) {
        Some(work) => execute(&delivery, work, &mut record).await,
        None => Ok(None),
    };

    if result.is_ok() && record.hindrance.is_none() {
        delivery.guard.finish(&key);
    }
    if (is_present && !record.uid.is_empty()) || record.departed.is_some() {
        delivery.records.lock().insert(key.clone(), Arc::new(record));
    } else {
        delivery.waiting.end(&key, &mut record.awaits);
        delivery.records.lock().remove(&key);
        delivery.guard.finish(&key);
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
    if record.is_continued_by(&work.object) {
        record.advance(&work);
    } else {
        let predecessor = std::mem::replace(record, Record::recall(&work));
        record.succeed(&predecessor);
    }
    record.pin_id(&mut work);
    finished::record_ends(&work, record);
    if work.object.is_deleting() {
        return withdraw(delivery, &mut work, destination, record).await;
    }
    let Destination::Push(member) = destination else {
        *record = Record::default();
        return Ok(None);
    };
    admit(&delivery.cx.hub, &work).await?;
    if work.is_suspended || !member.cluster.is_ready() {
        let is_hindered = !work.is_suspended && record.has_drops_to_remove(&work);
        record.stand_by(is_hindered.then_some(Hindrance::MemberNotReady));
        return Ok(None);
    }
    Ok(deliver(delivery, &mut work, &member, record).await)
}
