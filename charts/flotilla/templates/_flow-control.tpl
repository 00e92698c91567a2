{{/* The manager's share of the hub, under API Priority and Fairness. */}}
{{- define "flotilla.flowControl" -}}
{{- $values := (include "flotilla.values" . | fromYaml).flowControl }}
{{- if and $values.create (or .Values.hub.create (.Capabilities.APIVersions.Has "flowcontrol.apiserver.k8s.io/v1")) }}
{{- $name := include "flotilla.globalName" . | replace ":" "." }}
{{- $account := dict "kind" "ServiceAccount" "namespace" .Release.Namespace "name" (include "flotilla.name" .) }}
{{- $subjects := list }}
{{- range prepend .Values.rbac.extraSubjects $account }}
  {{- $subjects = append $subjects (dict "kind" .kind (untitle .kind) (pick . "namespace" "name")) }}
{{- end }}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- include "flotilla.labels" . | nindent 4 }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: {{ int $values.shares }}
    # What it borrowed would return to others only some seconds after they need it.
    borrowingLimitPercent: 0
    lendablePercent: 0
    limitResponse:
      type: Queue
      queuing: {queues: 64, handSize: 6, queueLengthLimit: 100}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ $name }}
  labels:
    {{- include "flotilla.labels" . | nindent 4 }}
spec:
  # Before Kubernetes' schemas for ServiceAccounts, which begin at 900.
  matchingPrecedence: 850
  priorityLevelConfiguration: {name: {{ $name }}}
  # Each member's Works have a namespace, and so does each tenant.
  distinguisherMethod: {type: ByNamespace}
  rules:
    - subjects: {{ toJson $subjects }}
      resourceRules:
        - {verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}
      nonResourceRules:
        - {verbs: ["*"], nonResourceURLs: ["*"]}
---
# The Lease does not wait behind the manager's other requests.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ $name }}.lease
  labels:
    {{- include "flotilla.labels" . | nindent 4 }}
spec:
  matchingPrecedence: 150
  priorityLevelConfiguration: {name: leader-election}
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects: {{ toJson $subjects }}
      resourceRules:
        - verbs: ["*"]
          apiGroups: [coordination.k8s.io]
          resources: [leases]
          namespaces: [{{ .Values.lease.namespace | quote }}]
{{- end }}
{{- end }}
