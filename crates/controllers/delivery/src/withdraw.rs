//! Ends a Work that is being deleted.

use flotilla_api::{ObjectKey, cluster::Cluster, keys, names};
use flotilla_work::{Reason, WorkView, does_policy_preserve, remove_finalizer};

use crate::{
    execute::Again,
    record::{Hindrance, Record},
    retry::Pace,
    state::{Delivery, Destination, Error, Member},
    take_off::Removal,
    waiting::Awaited,
};

enum Progress {
    /// Nothing is left to do.
    Done,
    /// The Work may go, as no harm comes of leaving its objects. This process still keeps an eye on them.
    Deferred(Option<Pace>),
    Hindered(Hindrance),
}

pub(crate) async fn withdraw(
    delivery: &Delivery,
    work: &mut WorkView,
    destination: Destination,
    record: &mut Record,
) -> Result<Again, Error> {
    record.stand_by(record.hindrance.clone());
    // Whoever took the finalizer off wants the member left as it is.
    let is_ours_to_end = match record.is_finalized {
        true => record.departed.is_some(),
        false => work.object.has_finalizer(keys::WORK_FINALIZER),
    };
    if !is_ours_to_end {
        record.hindrance = None;
        return Ok(None);
    }
    let progress = match destination {
        Destination::Push(member) => {
            // Unjoining deletes Works behind the back of their bindings, so nobody has brought the wish up to date.
            if member.object.is_deleting() && member.cluster.is_ready() && !work.preserves {
                work.preserves = does_policy_preserve(&delivery.cx.hub, work).await?;
            }
            clear_member(delivery, work, &member, record).await?
        }
        Destination::Missing | Destination::NotOurs => confirm_cluster_is_gone(delivery, work).await?,
    };
    let (departed, pace) = match progress {
        Progress::Done => (None, None),
        Progress::Deferred(pace) => (Some(work.object.clone()), pace),
        Progress::Hindered(hindrance) => {
            let again = hindrance.pace().map(|pace| record.setback.count(pace));
            record.hindrance = Some(hindrance);
            return Ok(again);
        }
    };
    record.hindrance = None;
    if !record.is_finalized {
        remove_finalizer(&delivery.cx.hub, work).await?;
    }
    (record.is_finalized, record.departed) = (true, departed);
    Ok(pace.map(|pace| record.setback.count(pace)))
}

async fn clear_member(
    delivery: &Delivery,
    work: &WorkView,
    member: &Member,
    record: &mut Record,
) -> Result<Progress, Error> {
    let mut wait_for = |awaited| delivery.waiting.begin(work.key(), awaited, &mut record.awaits);
    wait_for(Awaited::Member(member.name().to_owned()));
    work.binding().into_iter().for_each(|binding| wait_for(Awaited::Binding(binding)));
    let reason = Reason::of(&delivery.cx.hub, work, &member.object).await?;
    if reason == Reason::Successor {
        // No event tells of a Namespace's deletion, as one does of a binding's.
        return Ok(Progress::Deferred(work.binding().is_none().then_some(Pace::PATIENT)));
    }
    let listed = work.manifests.iter().map(|manifest| &manifest.target);
    if !work.manifests.is_empty() && listed.chain(&record.dropped).all(|target| reason.keeps(target)) {
        return Ok(Progress::Done);
    }
    if !member.cluster.is_ready() {
        return Ok(match work.preserves {
            _ if member.cluster.was_unjoined_while_down() => Progress::Done,
            true => Progress::Deferred(None),
            false => Progress::Hindered(Hindrance::MemberNotReady),
        });
    }
    let server = match delivery.cx.members.get(member.name()).await {
        Ok(server) => server,
        Err(error) => return Ok(Progress::Hindered(Hindrance::Failure(error.to_string()))),
    };
    let removal = Removal { delivery, work, member, server: &server, reason: &reason, waited: record.setback.age() };
    Ok(removal
        .take_off(&work.manifests, &mut record.dropped)
        .await
        .map_or_else(Progress::Hindered, |()| Progress::Done))
}

async fn confirm_cluster_is_gone(delivery: &Delivery, work: &WorkView) -> Result<Progress, Error> {
    let name = names::cluster_of(work.key().namespace()).unwrap_or_default();
    match delivery.cx.hub.get(&Cluster::GVK, &ObjectKey::global(name)).await {
        Ok(None) => Ok(Progress::Done),
        Ok(Some(_)) => Err(flotilla_informer::NotSynced.into()),
        Err(error) => flotilla_runtime::ResultExt::context(Err(error), "cannot read the Work's Cluster"),
    }
}
