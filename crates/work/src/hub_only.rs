//! Works that only carry information on the hub: a member's collected EndpointSlice, or the mark of a provider.
//!
//! The manifest of a collected slice names the member's own live slice, so no delivery may act on such a Work.

use flotilla_api::{
    Time, conditions, keys,
    work::{DISPATCHING, Work, WorkStatus},
};
use flotilla_hub::Cached;
use flotilla_informer::{Client, Object};
use flotilla_runtime::{Result, ResultExt};

use crate::{conditions::dispatching, view::named_binding};

const LABELS: [&str; 3] = [keys::COLLECTED_FOR, keys::EXPORT_NAME, keys::MULTI_CLUSTER_SERVICE_ID];

/// Whether nothing of `work` may be written to its member or deleted there, whatever its spec and finalizers say.
pub fn is_hub_only(work: &Object) -> bool {
    let labels = work.labels();
    LABELS.iter().any(|key| labels.contains_key(*key)) && named_binding(work).is_none()
}

/// All that delivery does for such a Work: it has no execution finalizer, and says that it is not dispatched.
pub async fn keep_on_hub(hub: &Client, work: &Cached<Work>) -> Result<()> {
    if work.has_finalizer(keys::WORK_FINALIZER) {
        // The write wakes the Work again.
        let removed = hub.remove_finalizers(work, &[keys::WORK_FINALIZER]).await;
        return removed.context("cannot remove the Work's finalizer");
    }
    // The condition names no generation, so a change of endpoints costs no second write.
    let edit = |status: &mut WorkStatus| {
        if conditions::find(&status.conditions, DISPATCHING).is_none_or(|stored| stored.is_true()) {
            conditions::set(&mut status.conditions, dispatching(true), Time::now());
        }
    };
    if !work.is_deleting() {
        work.update_status(hub, edit).await.context("cannot write the Work's status")?;
    }
    Ok(())
}
