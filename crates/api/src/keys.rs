//! The well-known labels, annotations, finalizers and taints.

/// Label: a PropagationPolicy's UUID. On a template or binding it is the claim.
pub const POLICY_ID: &str = "propagationpolicy.karmada.io/permanent-id";
/// Label: a ClusterPropagationPolicy's UUID. On a template or binding it is the claim.
pub const CLUSTER_POLICY_ID: &str = "clusterpropagationpolicy.karmada.io/permanent-id";
/// Label: a ResourceBinding's UUID, by which it finds its Works.
pub const BINDING_ID: &str = "resourcebinding.karmada.io/permanent-id";
/// Label: a ClusterResourceBinding's UUID, by which it finds its Works.
pub const CLUSTER_BINDING_ID: &str = "clusterresourcebinding.karmada.io/permanent-id";
/// Label: a Work's UUID, also on its manifests.
pub const WORK_ID: &str = "work.karmada.io/permanent-id";
/// Label: `true` on member objects that a control plane owns.
pub const MANAGED: &str = "karmada.io/managed";
/// Label: `true` on a Pull Cluster whose agent is reached through an MQTT broker.
pub const EDGE: &str = "flotilla.io/edge";
/// Label: `true` on execution namespaces.
pub const SYSTEM: &str = "karmada.io/system";
/// Start of the labels that name a binding's dependants; see [`crate::names::depended_by_label`].
pub const DEPENDED_BY_PREFIX: &str = "resourcebinding.karmada.io/depended-by-";
/// Label: when not empty, another controller owns the template.
pub const CLAIMED_BY: &str = "resourcetemplate.karmada.io/claimed-by";
/// Label: when not empty, the binding is scheduled without a policy's claim.
pub const BINDING_MANAGED_BY: &str = "binding.karmada.io/managed-by";
/// Label: `true` keeps the member's replica count.
pub const RETAIN_REPLICAS: &str = "resourcetemplate.karmada.io/retain-replicas";
/// Label: `Always` makes admission refuse to delete the object.
pub const DELETION_PROTECTED: &str = "resourcetemplate.karmada.io/deletion-protected";
/// Label: `true`, in any case, keeps a Namespace off the members.
pub const SKIP_AUTO_PROPAGATION: &str = "namespace.karmada.io/skip-auto-propagation";
/// Label: `true` on the Work of a claim or volume that stays in a cluster where nothing asks for it any more.
pub const LEFT_BEHIND: &str = "flotilla.io/left-behind";
/// Label: on a Work that reports a member's EndpointSlice, the kinds that asked for it, joined by `.`.
pub const COLLECTED_FOR: &str = "endpointslice.karmada.io/managed-by";
/// Label: on such a Work, the name of the exported Service.
pub const EXPORT_NAME: &str = "endpointslice.karmada.io/name";
/// Label: a MultiClusterService's UUID, also on its Service, its binding and the Works that mark its providers.
pub const MULTI_CLUSTER_SERVICE_ID: &str = "multiclusterservice.karmada.io/permanent-id";

/// Annotation: the namespace of the claiming PropagationPolicy.
pub const POLICY_NAMESPACE: &str = "propagationpolicy.karmada.io/namespace";
/// Annotation: the name of the claiming PropagationPolicy.
pub const POLICY_NAME: &str = "propagationpolicy.karmada.io/name";
/// Annotation: the name of the claiming ClusterPropagationPolicy.
pub const CLUSTER_POLICY_NAME: &str = "clusterpropagationpolicy.karmada.io/name";
/// Annotation: the namespace of the ResourceBinding behind a Work or manifest.
pub const BINDING_NAMESPACE: &str = "resourcebinding.karmada.io/namespace";
/// Annotation: the name of the ResourceBinding behind a Work or manifest.
pub const BINDING_NAME: &str = "resourcebinding.karmada.io/name";
/// Annotation: the name of the ClusterResourceBinding behind a Work or manifest.
pub const CLUSTER_BINDING_NAME: &str = "clusterresourcebinding.karmada.io/name";
/// Annotation: the namespace of a manifest's Work.
pub const WORK_NAMESPACE: &str = "work.karmada.io/namespace";
/// Annotation: the name of a manifest's Work.
pub const WORK_NAME: &str = "work.karmada.io/name";
/// Annotation: `overwrite` or `abort`.
pub const CONFLICT_RESOLUTION: &str = "work.karmada.io/conflict-resolution";
/// Annotation: the UID of a manifest's template.
pub const TEMPLATE_UID: &str = "resourcetemplate.karmada.io/uid";
/// Annotation: the generation of a manifest's template.
pub const TEMPLATE_GENERATION: &str = "resourcetemplate.karmada.io/generation";
/// Annotation: the label keys that a manifest sets, sorted and joined by commas.
pub const MANAGED_LABELS: &str = "resourcetemplate.karmada.io/managed-labels";
/// Annotation: the annotation keys that a manifest sets, sorted and joined by commas.
pub const MANAGED_ANNOTATIONS: &str = "resourcetemplate.karmada.io/managed-annotations";
/// Annotation: the OverridePolicy rules applied to a Work, as JSON.
pub const APPLIED_OVERRIDES: &str = "policy.karmada.io/applied-overrides";
/// Annotation: the ClusterOverridePolicy rules applied to a Work, as JSON.
pub const APPLIED_CLUSTER_OVERRIDES: &str = "policy.karmada.io/applied-cluster-overrides";
/// Annotation: the placement last scheduled, as JSON.
pub const APPLIED_PLACEMENT: &str = "policy.karmada.io/applied-placement";
/// Annotation: what a binding's template refers to, as JSON.
pub const DEPENDENCIES: &str = "resourcebinding.karmada.io/dependencies";
/// Annotation: on a Push member's Secret, how many seconds each new token is to last. Without it, or with 0, the token is
/// not renewed.
pub const TOKEN_LIFETIME: &str = "flotilla.io/token-lifetime-seconds";
/// Annotation: `true` on a Cluster lets its deletion finish without cleaning up the member.
pub const FORCE_UNJOIN: &str = "flotilla.io/force-unjoin";
/// Annotation: on a Cluster it lets all held deletions go ahead, and on a Work that Work's.
pub const RELEASE_DELETIONS: &str = "flotilla.io/release-deletions";
/// Annotation: why a Work's deletion needs no release although its template exists.
pub const DELETION_REASON: &str = "flotilla.io/deletion-reason";
/// Annotation: on a terminating Work of a Pull member, what the manager has decided of its objects.
pub const DELETION_REVIEW: &str = "flotilla.io/deletion-review";
/// Annotation: `true` on a Pull Cluster whose agent is to wait for a [`DELETION_REVIEW`] before it deletes.
pub const REVIEW_DELETIONS: &str = "flotilla.io/review-deletions";
/// Annotation: the template of a Work as JSON, where the manifest does not name it.
pub const WORK_TEMPLATE: &str = "flotilla.io/template";
/// Annotation: the UID of the binding that a Work was rendered for. A binding with another UID was restored.
pub const BINDING_UID: &str = "flotilla.io/binding-uid";
/// Annotation: on a restored template, the id that its policy had before the restore.
pub const FORMER_POLICY_ID: &str = "flotilla.io/former-policy-id";
/// Annotation: the UID of a template on which flotilla, not its user, has set [`RETAIN_REPLICAS`].
pub const RETAINED_FOR_HPA: &str = "flotilla.io/retained-for-hpa";
/// Annotation: on a dependency's binding, the clusters in which a workload that needs it is suspended, joined by commas.
pub const SUSPENDED_ON: &str = "flotilla.io/suspended-on";
/// Annotation: on a binding, the replicas that clusters keep during a rebalance; see [`crate::moves::KeptReplicas`].
pub const KEPT_REPLICAS: &str = "flotilla.io/kept-replicas";
/// Annotation: on a Namespace, a label selector for the Clusters that it and its objects may reach.
pub const CLUSTER_SELECTOR: &str = "flotilla.io/cluster-selector";
/// Annotation: on a binding, the limits that its placement has had. See [`crate::AppliedLimits`].
pub const APPLIED_LIMITS: &str = "flotilla.io/applied-limits";
/// Annotation: on a binding, the clusters that the scheduler has dropped for its limit. See [`crate::AppliedLimits`].
pub const DROPPED_FOR_LIMIT: &str = "flotilla.io/dropped-for-limit";
/// Annotation: `true` on a binding whose template is selected as part of another namespace's Helm release.
pub const OUTSIDE_RELEASE_NAMESPACE: &str = "flotilla.io/outside-release-namespace";
/// Start of the annotations on a binding that name the unjoined clusters in which its claim or volume stayed.
pub const LEFT_ON_PREFIX: &str = "left-behind.flotilla.io/";

/// Finalizer of PropagationPolicies.
pub const POLICY_FINALIZER: &str = "karmada.io/propagation-policy-controller";
/// Finalizer of ClusterPropagationPolicies.
pub const CLUSTER_POLICY_FINALIZER: &str = "karmada.io/cluster-propagation-policy-controller";
/// Finalizer of ResourceBindings.
pub const BINDING_FINALIZER: &str = "karmada.io/binding-controller";
/// Finalizer of ClusterResourceBindings.
pub const CLUSTER_BINDING_FINALIZER: &str = "karmada.io/cluster-resource-binding-controller";
/// Finalizer of ResourceBindings that have dependencies attached.
pub const DEPENDENCIES_FINALIZER: &str = "karmada.io/binding-dependencies-distributor";
/// Finalizer of Works.
pub const WORK_FINALIZER: &str = "karmada.io/execution-controller";
/// Finalizer of Works that report an EndpointSlice for a ServiceExport.
pub const IMPORT_FINALIZER: &str = "karmada.io/endpointslice-controller";
/// Finalizer of Works that report an EndpointSlice for a MultiClusterService.
pub const DISPATCH_FINALIZER: &str = "karmada.io/mcs-endpointslice-dispatch-controller";
/// Finalizer of Clusters.
pub const CLUSTER_FINALIZER: &str = "karmada.io/cluster-controller";

/// Taint of a Cluster whose `Ready` condition is false or absent.
pub const NOT_READY_TAINT: &str = "cluster.karmada.io/not-ready";
/// Taint of a Cluster whose `Ready` condition is unknown.
pub const UNREACHABLE_TAINT: &str = "cluster.karmada.io/unreachable";
/// NoSchedule taint of a cordoned Cluster. `karmadactl cordon` sets the same one.
pub const CORDON_TAINT: &str = "cluster.karmada.io/unschedulable";
/// NoExecute taint of a Cluster that is being drained. It evicts without a feature gate.
pub const DRAIN_TAINT: &str = "flotilla.io/drain";
/// NoExecute taint of a Cluster that has not been Ready for `--cluster-failover-after`. It evicts without a feature gate.
pub const FAILOVER_TAINT: &str = "flotilla.io/not-ready";

/// The permanent id label of a propagation policy in `namespace`, which is empty for the cluster-scoped kind.
pub fn policy_id(namespace: &str) -> &'static str {
    if namespace.is_empty() { CLUSTER_POLICY_ID } else { POLICY_ID }
}

/// The finalizer of a propagation policy in `namespace`, which is empty for the cluster-scoped kind.
pub fn policy_finalizer(namespace: &str) -> &'static str {
    if namespace.is_empty() { CLUSTER_POLICY_FINALIZER } else { POLICY_FINALIZER }
}

/// The permanent id label of a binding in `namespace`, which is empty for the cluster-scoped kind.
pub fn binding_id(namespace: &str) -> &'static str {
    if namespace.is_empty() { CLUSTER_BINDING_ID } else { BINDING_ID }
}

/// The finalizer of a binding in `namespace`, which is empty for the cluster-scoped kind.
pub fn binding_finalizer(namespace: &str) -> &'static str {
    if namespace.is_empty() { CLUSTER_BINDING_FINALIZER } else { BINDING_FINALIZER }
}
