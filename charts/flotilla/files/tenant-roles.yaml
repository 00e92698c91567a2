# Roles for tenants, as docs/tenants.md describes them. The chart installs them under its release's name.
# Without the chart, apply this file to the hub.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "flotilla:view"
  labels:
    flotilla.io/role: view
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  # Not OverridePolicies: they may hold the values of Secrets, which `view` does not read.
  - apiGroups: [policy.karmada.io]
    resources: [propagationpolicies, federatedresourcequotas]
    verbs: [get, list, watch]
  - apiGroups: [work.karmada.io]
    resources: [resourcebindings]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling.karmada.io]
    resources: [federatedhpas, cronfederatedhpas]
    verbs: [get, list, watch]
  - apiGroups: [multicluster.x-k8s.io]
    resources: [serviceexports, serviceimports]
    verbs: [get, list, watch]
  - apiGroups: [networking.karmada.io]
    resources: [multiclusterservices]
    verbs: [get, list, watch]
  - apiGroups: [flotilla.io]
    resources: [stagedrollouts]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "flotilla:edit"
  labels:
    flotilla.io/role: edit
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [policy.karmada.io]
    resources: [propagationpolicies]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [policy.karmada.io]
    resources: [overridepolicies]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling.karmada.io]
    resources: [federatedhpas, cronfederatedhpas]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [multicluster.x-k8s.io]
    resources: [serviceexports, serviceimports]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [networking.karmada.io]
    resources: [multiclusterservices]
    verbs: [create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "flotilla:admin"
  labels:
    flotilla.io/role: admin
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  # Not for `edit`: an override can change the subjects and the role of a RoleBinding on the members.
  - apiGroups: [policy.karmada.io]
    resources: [overridepolicies]
    verbs: [create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "flotilla:rollout-editor"
  labels:
    flotilla.io/role: rollout-editor
rules:
  - apiGroups: [flotilla.io]
    resources: [stagedrollouts]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "flotilla:rollout-approver"
  labels:
    flotilla.io/role: rollout-approver
rules:
  - apiGroups: [flotilla.io]
    resources: [stagedrollouts]
    verbs: [get, list, watch]
  - apiGroups: [flotilla.io]
    resources: [stagedrollouts/status]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "flotilla:cluster-viewer"
  labels:
    flotilla.io/role: cluster-viewer
rules:
  - apiGroups: [cluster.karmada.io]
    resources: [clusters]
    verbs: [get, list, watch]
  - apiGroups: [policy.karmada.io]
    resources: [clusterpropagationpolicies]
    verbs: [get, list, watch]
  - apiGroups: [flotilla.io]
    resources: [clusterstagedrollouts]
    verbs: [get, list, watch]
