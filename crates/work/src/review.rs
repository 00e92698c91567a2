//! What becomes of the objects of a Work that is being deleted.
//!
//! The agent of a Pull member may read no binding, template or policy, nor other members' Works. So the manager reviews
//! each deletion for it, and leaves the result in an annotation of the Work.

use flotilla_api::{cluster::Cluster, keys};
use flotilla_hub::Cached;
use flotilla_informer::Object;
use flotilla_runtime::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::{Hold, Reason, WorkView, does_policy_preserve};

/// The facts on which a deletion rests. As JSON, this is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    /// Why the objects are to leave.
    pub reason: Reason,
    /// Whether the policy asks to preserve them, although the Work does not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub preserve: bool,
    /// Why the manager's guard or brake does not let the deletion go ahead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hold: Option<Hold>,
}

impl From<Reason> for Review {
    fn from(reason: Reason) -> Self {
        Self { reason, preserve: false, hold: None }
    }
}

impl Review {
    /// Reads the facts from the hub itself. The guard has yet to be asked.
    pub async fn of(cx: &Context, work: &WorkView, cluster: &Cached<Cluster>) -> Result<Self> {
        // Unjoining deletes Works without their bindings, so nobody has brought `preserveResourcesOnDeletion` up to date.
        let may_be_outdated = cluster.is_deleting() && cluster.shared()?.is_ready() && !work.preserves;
        let preserve = may_be_outdated && does_policy_preserve(&cx.hub, work).await?;
        Ok(Self { reason: Reason::of(cx, work, cluster).await?, preserve, hold: None })
    }

    /// The review that the manager has left on this very Work. A restored Work has another UID.
    pub fn recorded(work: &Object) -> Option<Self> {
        let annotation = work.annotation(keys::DELETION_REVIEW)?;
        serde_json::from_str(annotation.strip_suffix(work.uid())?.strip_suffix('@')?).ok()
    }

    /// The annotation that [`Review::recorded`] reads. The guard has judged a move, so for the agent it is a request.
    pub fn annotation(&self, work: &Object) -> Result<String> {
        let reason = if matches!(self.reason, Reason::Displaced(_)) { Reason::Requested } else { self.reason.clone() };
        Ok(format!("{}@{}", serde_json::to_string(&Self { reason, ..*self })?, work.uid()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Displacement;

    fn work(uid: &str, annotation: &str) -> std::sync::Arc<Object> {
        let metadata = json!({"name": "w", "uid": uid, "annotations": {keys::DELETION_REVIEW: annotation}});
        Object::from_value(&json!({"apiVersion": "v1", "kind": "Work", "metadata": metadata})).unwrap()
    }

    #[test]
    fn a_review_holds_for_one_work_and_an_unknown_one_for_none() {
        let moved = Displacement { binding: flotilla_api::ObjectKey::global("b"), version: None, destinations: None };
        let review = Review { reason: Reason::Displaced(moved), preserve: false, hold: Some(Hold::LastCopy) };
        let text = review.annotation(&work("u1", "")).unwrap();
        assert_eq!(text, r#"{"reason":"Requested","hold":"LastCopy"}@u1"#);
        assert_eq!(Review::recorded(&work("u1", &text)), Some(Review { reason: Reason::Requested, ..review }));
        assert_eq!(Review::recorded(&work("u2", &text)), None);
        assert_eq!(Review::recorded(&work("u1", r#"{"reason":"Deleted","hold":"Later"}@u1"#)), None);
    }
}
