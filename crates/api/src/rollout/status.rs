//! The state of a rollout. All that a new leader needs to go on is here.

use crate::{
    Condition, Gvk, ObjectKey, Time,
    wire::{wire_enums, wire_structs},
};

wire_structs! {
    /// Which revision each cluster has, and what the rollout waits for.
    pub struct RolloutStatus {
        /// The generation that this status describes.
        optional observed_generation: i64,
        /// The state in one word.
        optional phase: Option<Phase>,
        /// What the rollout waits for, until when, and what to type.
        optional message: String,
        /// The revision of every cluster that has no pin. Unset until the first one is stored.
        optional stable: i64,
        /// The revision that was cut from the templates last. It equals stable unless it is under way or has failed.
        optional target: i64,
        /// The batches of clusters that were given a revision.
        optional pins: Vec<Pin>,
        /// The clusters that were passed over because they are unreachable or suspended.
        optional behind: Vec<String>,
        /// What keeps the next batch from starting.
        optional waiting_for: Option<Wait>,
        /// Why the target revision is barred.
        optional failure: Option<Failure>,
        /// The approvals of the target revision. `flotilla rollout approve` adds one.
        optional approvals: Vec<Approval>,
        /// What a user has asked for. The controller removes it when it has acted.
        optional request: Option<Request>,
        /// Each stage with its clusters.
        optional stages: Vec<StageClusters>,
        /// The stored revisions, oldest first.
        optional revisions: Vec<RevisionRecord>,
        /// The templates whose edits are staged.
        optional objects: Vec<CoveredObject>,
        /// The override policies that select those templates.
        optional overrides: Vec<CoveredObject>,
        /// Ready, and StagesSkipped, ObjectsLeftOut and RequestRefused while they hold.
        optional conditions: Vec<Condition>,
    }

    /// Clusters that were given a revision together.
    pub struct Pin {
        /// The revision.
        required revision: i64,
        /// The clusters.
        required clusters: Vec<String>,
        /// Their stage. Unset when they got the revision without one, as in a rollback.
        optional stage: String,
        /// When they began to prove the revision. Unset while they cannot, as when they are unreachable.
        optional since: Option<Time>,
        /// Since when all of them are healthy on this revision.
        optional healthy_since: Option<Time>,
        /// Their replicas when they were last seen healthy. Scaling does not start the soak again.
        optional replicas: i64,
        /// When one of them stopped being healthy. The timeout then counts from here.
        optional unhealthy_since: Option<Time>,
        /// Whether they have passed the soak and the checks.
        optional passed: bool,
    }

    /// Something that keeps a rollout from going on.
    pub struct Wait {
        /// What is awaited.
        required reason: WaitReason,
        /// The stage that waits.
        optional stage: String,
        /// Since when.
        required since: Time,
        /// When the wait ends by itself, if that is known.
        optional until: Option<Time>,
    }

    /// Why a revision is barred.
    pub struct Failure {
        /// The cause in one word, for programs.
        required reason: String,
        /// The cause, for people.
        required message: String,
        /// The cluster that failed, if one did.
        optional cluster: String,
        /// When.
        required at: Time,
        /// Whether the clusters were returned to the stable revision.
        optional rolled_back: bool,
    }

    /// Lets one revision enter one stage.
    pub struct Approval {
        /// The revision.
        required revision: i64,
        /// The stage.
        required stage: String,
    }

    /// An operation on the rollout.
    pub struct Request {
        /// What to do.
        required action: Action,
        /// The target revision that the user saw. The request lapses if another has been cut.
        required revision: i64,
        /// For Undo, the earlier stable revision to return to. Unset means the latest.
        optional to_revision: i64,
    }

    /// The clusters of one stage.
    pub struct StageClusters {
        /// The stage.
        required name: String,
        /// The clusters that take part, in order.
        optional clusters: Vec<String>,
        /// The clusters that get a revision only once it is stable: they have no pods, or nothing changes there.
        optional skipped: Vec<String>,
    }

    /// One stored revision.
    pub struct RevisionRecord {
        /// Its number.
        required revision: i64,
        /// Ends the name of its Secret.
        required id: String,
        /// When it was cut.
        required created: Time,
        /// The objects, fields and images that differ from the revision that was stable then.
        optional changes: Vec<String>,
        /// Whether it has been the stable revision.
        optional was_stable: bool,
        /// Why it failed, if it did.
        optional failure: String,
    }

    /// A template or an override policy.
    pub struct CoveredObject {
        /// Its group and version.
        required api_version: String,
        /// Its kind.
        required kind: String,
        /// Empty for a cluster-scoped object.
        optional namespace: String,
        /// Its name.
        required name: String,
        /// Stands for the state of the object that the controller has acted on. Unset if the object is deleted.
        optional seen: String,
        /// Whether the target revision adds, changes or removes the template.
        optional changed: bool,
    }
}

wire_enums! {
    /// The state of a rollout in one word.
    pub enum Phase {
        /// Clusters are taking a revision, or proving it.
        Progressing,
        /// The rollout cannot go on yet.
        Waiting,
        /// A user has paused it.
        Paused,
        /// A cluster has failed, and every cluster keeps the revision that it has.
        Halted,
        /// The clusters were returned to the stable revision, which the templates are ahead of.
        RolledBack,
        /// The stable revision is what the templates say.
        Complete,
    }

    /// What a rollout waits for.
    #[derive(Default)]
    pub enum WaitReason {
        /// An approval.
        #[default]
        Approval,
        /// The opening of a time window.
        Window,
        /// More than half of a stage is unreachable or suspended.
        Clusters,
        /// A check has no data, or its Prometheus does not answer.
        Check,
        /// The condition Ready is false.
        NotReady,
        /// The rollout is being deleted, and holds edits.
        Deletion,
    }

    /// An operation on a rollout.
    #[derive(Default)]
    pub enum Action {
        /// Returns every cluster to the stable revision or, if none is under way, to an earlier one.
        #[default]
        Undo,
        /// Lets a barred revision try again.
        Retry,
        /// Makes the target revision stable at once, past all gates.
        Promote,
    }
}

impl RolloutStatus {
    /// The revision that `cluster` is rendered from.
    pub fn revision_of(&self, cluster: &str) -> i64 {
        self.pin_of(cluster).map_or(self.stable, |pin| pin.revision)
    }

    /// The pin that names `cluster`.
    pub fn pin_of(&self, cluster: &str) -> Option<&Pin> {
        self.pins.iter().find(|pin| pin.clusters.iter().any(|name| name == cluster))
    }

    /// The stable revision, the target and those that are pinned. One may be named twice.
    pub fn revisions_in_use(&self) -> impl Iterator<Item = i64> {
        let pinned = self.pins.iter().map(|pin| pin.revision);
        [self.stable, self.target].into_iter().chain(pinned).filter(|revision| *revision > 0)
    }

    /// The record of a stored revision.
    pub fn record(&self, revision: i64) -> Option<&RevisionRecord> {
        self.revisions.iter().find(|record| record.revision == revision)
    }

    /// Whether the templates are ahead of the stable revision.
    pub fn holds_edits(&self) -> bool {
        self.target != self.stable
    }

    /// Whether the target revision may enter `stage`.
    pub fn is_approved(&self, stage: &str) -> bool {
        self.approvals.iter().any(|approval| approval.revision == self.target && approval.stage == stage)
    }
}

impl CoveredObject {
    /// An entry that only names its object.
    pub fn new(gvk: &Gvk, key: &ObjectKey) -> Self {
        let (api_version, kind) = (gvk.api_version().into(), gvk.kind().into());
        Self { api_version, kind, namespace: key.namespace().into(), name: key.name().into(), ..Self::default() }
    }

    /// The object's kind.
    pub fn gvk(&self) -> Gvk {
        Gvk::new(&self.api_version, &self.kind)
    }

    /// The object's namespace and name.
    pub fn key(&self) -> ObjectKey {
        ObjectKey::new(&self.namespace, &self.name)
    }

    /// Whether this is the given object, in any version of its API.
    pub fn is(&self, gvk: &Gvk, key: &ObjectKey) -> bool {
        (self.name.as_str(), self.kind.as_str(), self.namespace.as_str()) == (key.name(), gvk.kind(), key.namespace())
            && self.gvk().group() == gvk.group()
    }
}
