{{/* All that belongs on the hub: as part of the release, or for kubectl to put on the chart's own hub. */}}
{{- define "flotilla.hubObjects" -}}
{{- if eq .Values.mode "standalone" }}
{{- include "flotilla.hubNamespaces" . }}
{{- if .Values.crds.install }}
{{ .Files.Get "files/crds.yaml" | replace "\nmetadata:\n" "\nmetadata:\n  annotations:\n    helm.sh/resource-policy: keep\n" }}
{{- end }}
{{- end }}
{{- if or .Values.rbac.create .Values.hub.create }}
{{- include "flotilla.rbac" . }}
{{- end }}
{{- end }}

{{/* Those that exist are left to whoever made them. None is ever deleted: they hold the members' credentials. */}}
{{- define "flotilla.hubNamespaces" -}}
{{- range append .Values.rbac.memberSecretNamespaces .Values.lease.namespace | uniq }}
{{- if or $.Values.hub.create (not (or (eq . $.Release.Namespace) (lookup "v1" "Namespace" "" .))) }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ . | quote }}
  annotations:
    helm.sh/resource-policy: keep
{{- end }}
{{- end }}
{{- end }}

{{- define "flotilla.rbac" -}}
{{- $rights := .Files.Get "files/rights.yaml" | fromYaml }}
{{- $on := include "flotilla.controllers" . | splitList "," | compact }}
{{- $rules := $rights.all.rules }}
{{- $templateVerbs := list }}
{{- $readsSecrets := false }}
{{- range $on }}
  {{- $own := get $rights . }}
  {{- $rules = concat $rules $own.rules }}
  {{- $templateVerbs = concat $templateVerbs ($own.templates | default list) }}
  {{- $readsSecrets = or $readsSecrets $own.memberSecrets }}
{{- end }}
{{- range .Values.rbac.templates }}
  {{- $rules = append $rules (dict "apiGroups" .apiGroups "resources" .resources "verbs" (uniq $templateVerbs)) }}
  {{- if and (has "bindingStatus" $on) (not (has "*" .resources)) }}
    {{- $statuses := list }}
    {{- range .resources }}{{ $statuses = append $statuses (printf "%s/status" .) }}{{ end }}
    {{- $rules = append $rules (dict "apiGroups" .apiGroups "resources" $statuses "verbs" (list "update")) }}
  {{- end }}
{{- end }}
{{- if and (has "detector" $on) .Values.rbac.propagateRoles }}
  {{- $rules = append $rules (dict "apiGroups" (list "rbac.authorization.k8s.io") "resources" (list "roles" "clusterroles") "verbs" (list "bind" "escalate")) }}
{{- end }}
{{- include "flotilla.grant" (dict "root" . "rules" $rules) }}

{{- $leases := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") }}
{{- $ours := merge (dict "resourceNames" (list (include "flotilla.leaseName" .)) "verbs" (list "patch")) $leases }}
{{- $any := merge (dict "verbs" (list "get" "list" "watch" "create")) $leases }}
{{- include "flotilla.grant" (dict "root" . "namespace" .Values.lease.namespace "suffix" ":lease" "rules" (list $any $ours)) }}

{{- if $readsSecrets }}
{{- $secrets := dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "get" "list" "watch") }}
{{- range .Values.rbac.memberSecretNamespaces }}
{{- include "flotilla.grant" (dict "root" $ "namespace" . "suffix" ":members" "rules" (list $secrets)) }}
{{- end }}
{{- end }}
{{- end }}

{{/* A role of .rules and its binding, in .namespace or else everywhere. A dry run gets only the verbs that read. */}}
{{- define "flotilla.grant" -}}
{{- $kind := ternary "Role" "ClusterRole" (hasKey . "namespace") }}
{{- $name := print (include "flotilla.globalName" .root) (.suffix | default "") }}
{{- $metadata := merge (dict "name" $name "labels" (include "flotilla.labels" .root | fromYaml)) (pick . "namespace") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- range $rule := uniq .rules }}
  {{- $verbs := list }}
  {{- range .verbs }}
    {{- if or (not $.root.Values.dryRun) (has . (list "get" "list" "watch")) }}{{ $verbs = append $verbs . }}{{ end }}
  {{- end }}
  {{- if $verbs }}
  - {{ set (omit $rule "verbs") "verbs" $verbs | toJson }}
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name | quote }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ .root.Release.Namespace | quote }}, name: {{ include "flotilla.name" .root }}}
  {{- range .root.Values.rbac.extraSubjects }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
