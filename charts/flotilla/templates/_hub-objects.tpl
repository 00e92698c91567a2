{{/* All that belongs on the hub: as part of the release, or for kubectl to put on the chart's own hub. */}}
{{- define "flotilla.hubObjects" -}}
{{- if eq .Values.mode "standalone" }}
{{- range append .Values.rbac.memberSecretNamespaces .Values.lease.namespace | uniq }}
{{- include "flotilla.hubNamespace" (dict "root" $ "name" .) }}
{{- end }}
{{- end }}
{{- include "flotilla.crds" . }}
{{- include "flotilla.flowControl" . }}
{{- if or .Values.rbac.create .Values.hub.create }}
{{- include "flotilla.rbac" . }}
{{- if and (include "flotilla.values" . | fromYaml).rbac.tenantRoles (not .Values.dryRun) }}
{{ .Files.Get "files/tenant-roles.yaml" | splitList "\n---\n" | rest | join "\n---\n" | print "---\n" | replace "name: \"flotilla:" (printf "name: \"%s:" (include "flotilla.globalName" .)) }}
{{- end }}
{{- end }}
{{- end }}

{{/* What an init container puts on a hub that the release is not in. Empty if there is nothing to put there. */}}
{{- define "flotilla.initObjects" -}}
{{- if .Values.hub.create }}
{{- include "flotilla.hubObjects" . }}
{{- else if and .Values.hub.kubeconfigSecret.name (include "flotilla.addsCRDs" .) (not .Values.dryRun) }}
{{- include "flotilla.crds" . }}
{{- end }}
{{- end }}

{{/*
Those objects as a JSON list of parts, each for one ConfigMap. `kubectl apply` copies an object into its annotations,
which may hold 256 KiB.
*/}}
{{- define "flotilla.initParts" -}}
{{- $parts := list }}
{{- $part := "" }}
{{- $size := 0 }}
{{- range include "flotilla.initObjects" . | print "\n" | splitList "\n---\n" }}
{{- if trim . }}
  {{- if and $part (gt (add $size (len (toJson .))) 240000) }}
    {{- $parts = append $parts $part }}{{ $part = "" }}{{ $size = 0 }}
  {{- end }}
  {{- $part = print $part "\n---\n" . }}
  {{- $size = add $size (len (toJson .)) 8 }}
{{- end }}
{{- end }}
{{- append $parts $part | compact | toJson }}
{{- end }}

{{- define "flotilla.crds" -}}
{{- $all := .Files.Get "files/crds.yaml" | replace "\nmetadata:\n" "\nmetadata:\n  annotations:\n    helm.sh/resource-policy: keep\n" }}
{{- if include "flotilla.addsCRDs" . }}
{{- range splitList "\n---\n" (print "\n" $all) }}
{{- if contains "\n  group: flotilla.io\n" . }}
---
{{ . }}
{{- end }}
{{- end }}
{{- else if and (eq .Values.mode "standalone") .Values.crds.install }}
{{- range splitList "\n---\n" (print "\n" $all) | compact }}
{{- /* Other projects define these kinds too. A definition that exists is left to whoever made it. */}}
{{- $shared := regexFind "service(ex|im)ports[.]multicluster[.]x-k8s[.]io" . }}
{{- $found := dict }}
{{- if and $shared (not $.Values.hub.create) }}
{{- $found = lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $shared }}
{{- end }}
{{- if or (not $found) (eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $found) $.Release.Name) }}
---
{{ . }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* One that exists is left to whoever made it. None is ever deleted: they hold credentials and revisions. */}}
{{- define "flotilla.hubNamespace" -}}
{{- if or .root.Values.hub.create (not (or (eq .name .root.Release.Namespace) (lookup "v1" "Namespace" "" .name))) }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ .name | quote }}
  {{- with .labels }}
  labels: {{ toJson . }}
  {{- end }}
  annotations:
    helm.sh/resource-policy: keep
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
{{- if and (include "flotilla.addsCRDs" .) (not .Values.manager.enabled) }}
  {{- /* For the init container of the release that runs the manager. */}}
  {{- $names := list "stagedrollouts.flotilla.io" "clusterstagedrollouts.flotilla.io" }}
  {{- $rules = append $rules (dict "apiGroups" (list "apiextensions.k8s.io") "resources" (list "customresourcedefinitions") "resourceNames" $names "verbs" (list "patch")) }}
{{- end }}
{{- include "flotilla.grant" (dict "root" . "rules" $rules) }}

{{- $leases := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") }}
{{- $ours := merge (dict "resourceNames" (list (include "flotilla.leaseName" .)) "verbs" (list "patch")) $leases }}
{{- $any := merge (dict "verbs" (list "get" "list" "watch" "create")) $leases }}
{{- include "flotilla.grant" (dict "root" . "namespace" .Values.lease.namespace "suffix" ":lease" "rules" (list $any $ours)) }}

{{- if $readsSecrets }}
{{- $verbs := list "get" "list" "watch" }}
{{- /* To renew the members' tokens. */}}
{{- if and (eq .Values.mode "standalone") (has "clusterStatus" $on) }}{{ $verbs = append $verbs "patch" }}{{ end }}
{{- $secrets := dict "apiGroups" (list "") "resources" (list "secrets") "verbs" $verbs }}
{{- range .Values.rbac.memberSecretNamespaces }}
{{- include "flotilla.grant" (dict "root" $ "namespace" . "suffix" ":members" "rules" (list $secrets)) }}
{{- end }}
{{- end }}

{{- if has "clusterAPI" $on }}
{{- $secrets := dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "get" "create" "patch") }}
{{- include "flotilla.grant" (dict "root" . "namespace" "karmada-cluster" "suffix" ":joining" "rules" (list $secrets)) }}
{{- end }}

{{- with include "flotilla.revisionVerbs" . }}
{{- /* Without the label, Karmada's manager would make the namespace on every member. */}}
{{- $labels := dict "namespace.karmada.io/skip-auto-propagation" "true" }}
{{- include "flotilla.hubNamespace" (dict "root" $ "name" "flotilla-revisions" "labels" $labels) }}
{{- $secrets := dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (splitList "," .) }}
{{- include "flotilla.grant" (dict "root" $ "namespace" "flotilla-revisions" "suffix" ":revisions" "rules" (list $secrets)) }}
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
