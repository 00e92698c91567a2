//! Work: the manifests meant for one cluster.

use serde_json::Value;

use crate::{
    Condition, Gvk, Kind, WithStatus, conditions,
    wire::{wire_enums, wire_structs},
};

/// The condition that says whether the manifests were written to the member.
pub const APPLIED: &str = "Applied";
/// The condition that is false while changes are held back.
pub const DISPATCHING: &str = "Dispatching";
/// The condition that is present while something on the member keeps undoing the repairs of an object.
pub const CONTESTED: &str = "Contested";
/// The condition that is present while the member knows why an object is unhealthy.
pub const DIAGNOSED: &str = "Diagnosed";
/// How many repairs in a row make an object [`CONTESTED`].
pub const CONTESTED_REPAIRS: u32 = 3;

/// The [`CONTESTED`] condition.
pub fn contested() -> Condition {
    let message = "something on the member keeps changing the object, and drift repair keeps changing it back";
    Condition::new(CONTESTED, true, "RepairsUndone", message)
}

wire_structs! {
    /// Manifests for the cluster whose execution namespace holds this object.
    pub struct Work {
        object_header,
        /// What the member should have.
        required spec: WorkSpec,
        /// What the member has.
        optional status: WorkStatus,
    }

    /// What a member should have.
    pub struct WorkSpec {
        /// The objects.
        always workload: Workload,
        /// Holds back changes. Deletion still goes through.
        optional suspend_dispatching: Option<bool>,
        /// Leaves the objects on the member when the Work is deleted.
        optional preserve_resources_on_deletion: Option<bool>,
    }

    /// The objects that a member should have.
    pub struct Workload {
        /// Each object in full.
        #[schemars(extend("items" = { "type": "object" }))]
        optional manifests: Vec<Value>,
    }

    /// What a member has.
    pub struct WorkStatus {
        /// Applied and Dispatching.
        optional conditions: Vec<Condition>,
        /// The state of each object.
        optional manifest_statuses: Vec<ManifestStatus>,
    }

    /// The state of one object on a member.
    pub struct ManifestStatus {
        /// Which object.
        required identifier: ResourceIdentifier,
        /// The status that it reports.
        #[schemars(extend("type" = "object"))]
        optional status: Option<Value>,
        /// Whether it works.
        optional health: Option<Health>,
    }

    /// Names one manifest of a Work.
    pub struct ResourceIdentifier {
        /// Its place in the list, from 0.
        required ordinal: i64,
        /// Its API group. Empty for the core group.
        optional group: String,
        /// Its API version, without the group.
        required version: String,
        /// Its kind.
        required kind: String,
        /// Always empty.
        required resource: String,
        /// Empty for a cluster-scoped object.
        optional namespace: String,
        /// Its name.
        required name: String,
    }
}

wire_enums! {
    /// Whether an object on a member works.
    pub enum Health {
        /// It works.
        Healthy,
        /// It does not work, or not yet.
        Unhealthy,
        /// Nobody can tell.
        Unknown,
    }
}

impl Kind for Work {
    const GVKS: &'static [Gvk] = &[Self::GVK];
}

impl WithStatus for Work {
    type Status = WorkStatus;
}

impl Work {
    /// The kind.
    pub const GVK: Gvk = Gvk::fixed("work.karmada.io/v1alpha1", "Work");

    /// Whether the member has the manifests that the Work holds now. Karmada's conditions name no generation.
    pub fn is_delivered(&self) -> bool {
        let is_current = |applied: &Condition| [0, self.metadata.generation].contains(&applied.observed_generation);
        let applied = conditions::find(&self.status.conditions, APPLIED);
        self.spec.suspend_dispatching != Some(true) && applied.is_some_and(|it| it.is_true() && is_current(it))
    }
}
