//! Reports copies on a member for which the hub has no Work, as after a restore from an older backup.
//!
//! Orphans are never deleted: that the hub does not know of an object is no request to remove it.

use std::{collections::BTreeSet, sync::Arc};

use flotilla_api::{Condition, cluster::ORPHANED_OBJECTS};
use flotilla_informer::Object;
use flotilla_runtime::{Context, Result};

use crate::conditions::set_on_cluster;

/// The most orphans that a condition names.
const MOST_NAMED: usize = 40;

/// Keeps the Cluster's condition in line with `orphans`, which are the objects' names for people.
pub async fn report(cx: &Context, cluster: &Arc<Object>, orphans: &BTreeSet<String>) -> Result<()> {
    let condition = condition(orphans);
    if set_on_cluster(&cx.hub, &cluster.clone().into(), &condition).await? && condition.is_true() {
        cx.events.warning(cluster, ORPHANED_OBJECTS, condition.message);
    }
    Ok(())
}

fn condition(orphans: &BTreeSet<String>) -> Condition {
    if orphans.is_empty() {
        return Condition::new(ORPHANED_OBJECTS, false, "NoOrphans", "The hub has a Work for every copy.");
    }
    let mut named: Vec<_> = orphans.iter().take(MOST_NAMED).cloned().collect();
    named.extend((orphans.len() > MOST_NAMED).then(|| format!("and {} more", orphans.len() - MOST_NAMED)));
    let message =
        format!("The member has orphans, which are copies that the hub has no Work for: {}", named.join(", "));
    Condition::new(ORPHANED_OBJECTS, true, "WorksMissing", message)
}
