{{/* The controllers that run, separated by commas. */}}
{{- define "flotilla.controllers" -}}
{{- $on := list "bindingStatus" }}
{{- if ne .Values.mode "beside" }}
  {{- range $name, $controller := .Files.Get "files/rights.yaml" | fromYaml }}
    {{- if $controller.onByDefault }}{{ $on = append $on $name }}{{ end }}
  {{- end }}
{{- end }}
{{- if eq .Values.mode "standalone" }}{{ $on = append $on "scheduler" }}{{ end }}
{{- if .Values.mqtt.secretName }}{{ $on = append $on "edgeSource" }}{{ end }}
{{- if (include "flotilla.values" . | fromYaml).clusterAPI.kubeconfigSecret.name }}{{ $on = append $on "clusterAPI" }}{{ end }}
{{- range $name, $wanted := .Values.controllers }}
  {{- $on = ternary (append $on $name) (without $on $name) $wanted }}
{{- end }}
{{- $on | uniq | sortAlpha | join "," }}
{{- end }}

{{/* Not empty if the cluster that the release is in is the hub. */}}
{{- define "flotilla.isOnHub" -}}
{{- if not (or .Values.hub.create .Values.hub.kubeconfigSecret.name (eq .Values.mode "agent")) }}true{{ end }}
{{- end }}

{{/* Not empty if the release has a Deployment. */}}
{{- define "flotilla.isDeployed" -}}
{{- if and .Values.manager.enabled (not .Values.dryRun) }}true{{ end }}
{{- end }}

{{/* Not empty if the release adds the CRDs of rollouts to a Karmada hub. */}}
{{- define "flotilla.addsCRDs" -}}
{{- $hasRollout := include "flotilla.controllers" . | splitList "," | has "rollout" }}
{{- if and .Values.crds.install $hasRollout (has .Values.mode (list "replace" "beside")) }}true{{ end }}
{{- end }}

{{/* The verbs that the controllers need on the Secrets that hold revisions, separated by commas. */}}
{{- define "flotilla.revisionVerbs" -}}
{{- $on := include "flotilla.controllers" . | splitList "," }}
{{- if has "rollout" $on }}get,list,create,patch,delete{{ else if or (has "binding" $on) (has "dependencies" $on) (has "detector" $on) }}get{{ end }}
{{- end }}

{{/* Refuses values that are each valid, but cannot work together. */}}
{{- define "flotilla.check" -}}
{{- $on := include "flotilla.controllers" . | splitList "," | compact }}
{{- with include "flotilla.values" . | fromYaml }}
{{- if and .manager.enabled (not .image.repository) }}
  {{- fail "set image.repository: no image is published, so push one to your registry with `make image PUSH_TO=<repository>`" }}
{{- else if regexMatch "://|/$|:[^/]*$" (.image.repository | default "") }}
  {{- fail "image.repository must be a name such as registry.example:5000/flotilla; if it has a version, put that in image.tag, as v1 or v1@sha256:<digest>" }}
{{- else if and .hub.create (ne .mode "standalone") }}
  {{- fail "hub.create needs mode=standalone" }}
{{- else if and (not .hub.create) (or .hub.restore .hub.encryption .hub.snapshots.claimName) }}
  {{- fail "hub.restore, hub.snapshots and hub.encryption need hub.create" }}
{{- else if and (eq .mode "standalone") .crds.install (include "flotilla.isOnHub" $) (semverCompare "<1.30.0-0" $.Capabilities.KubeVersion.Version) }}
  {{- fail "a standalone hub needs Kubernetes 1.30 or later, for its ValidatingAdmissionPolicies" }}
{{- else if and .hub.create (or .hub.kubeconfigSecret.name .dryRun (not .manager.enabled)) }}
  {{- fail "hub.create cannot go with hub.kubeconfigSecret, dryRun or manager.enabled=false" }}
{{- else if and (not .manager.enabled) (not (include "flotilla.isOnHub" $)) }}
  {{- fail "manager.enabled=false is for a release on the hub itself; leave out hub.kubeconfigSecret and mode=agent" }}
{{- else if eq .mode "agent" }}
  {{- if or (not .agent.clusterName) (eq (empty .agent.pull) (empty .mqtt.secretName)) }}
    {{- fail "mode=agent needs agent.clusterName, and either agent.pull or mqtt.secretName" }}
  {{- else if or .dryRun .hub.kubeconfigSecret.name .controllers }}
    {{- fail "mode=agent cannot go with dryRun, hub.kubeconfigSecret or controllers" }}
  {{- end }}
{{- else if .agent.pull }}
  {{- fail "agent.pull needs mode=agent" }}
{{- else if not $on }}
  {{- fail "all controllers are switched off" }}
{{- else if and .clusterFailoverAfter (not (has "cluster" $on)) }}
  {{- fail "clusterFailoverAfter needs the controller cluster" }}
{{- else if and (has "edgeSource" $on) .manager.enabled (not .mqtt.secretName) }}
  {{- fail "edgeSource needs mqtt.secretName" }}
{{- else if and (has "clusterAPI" $on) .manager.enabled (not .clusterAPI.kubeconfigSecret.name) }}
  {{- fail "clusterAPI needs clusterAPI.kubeconfigSecret.name" }}
{{- else if and (eq .mode "beside") (or (has "detector" $on) (has "dependencies" $on)) }}
  {{- fail "Karmada's manager cannot switch off its detector and dependencies controller, so ours cannot run beside it; use mode=replace" }}
{{- else if and (eq .mode "beside") (has "rollout" $on) (not (has "binding" $on)) }}
  {{- fail "rollout needs controllers.binding=true in mode=beside: Karmada's binding controller would send each edit everywhere at once" }}
{{- else if and (ne .mode "standalone") (eq (eq .mode "beside") (eq (include "flotilla.leaseName" $) "karmada-controller-manager")) }}
  {{- fail "lease.name must be karmada-controller-manager in mode=replace, and any other in mode=beside" }}
{{- end }}
{{- end }}
{{- end }}
