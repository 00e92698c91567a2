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

{{/* Refuses values that are each valid, but cannot work together. */}}
{{- define "flotilla.check" -}}
{{- $on := include "flotilla.controllers" . | splitList "," | compact }}
{{- with .Values }}
{{- if and .manager.enabled (not .image.repository) }}
  {{- fail "set image.repository: no image is published, so build the Dockerfile and push it to your registry" }}
{{- else if and .hub.create (ne .mode "standalone") }}
  {{- fail "hub.create needs mode=standalone" }}
{{- else if and .hub.create (or .hub.kubeconfigSecret.name .dryRun (not .manager.enabled)) }}
  {{- fail "hub.create cannot go with hub.kubeconfigSecret, dryRun or manager.enabled=false" }}
{{- else if and (not .manager.enabled) (not (include "flotilla.isOnHub" $)) }}
  {{- fail "manager.enabled=false is for a release on the hub itself; leave out hub.kubeconfigSecret and mode=agent" }}
{{- else if eq .mode "agent" }}
  {{- if not (and .agent.clusterName .mqtt.secretName) }}
    {{- fail "mode=agent needs agent.clusterName and mqtt.secretName" }}
  {{- else if or .dryRun .hub.kubeconfigSecret.name .controllers }}
    {{- fail "mode=agent cannot go with dryRun, hub.kubeconfigSecret or controllers" }}
  {{- end }}
{{- else if not $on }}
  {{- fail "all controllers are switched off" }}
{{- else if and (has "edgeSource" $on) .manager.enabled (not .mqtt.secretName) }}
  {{- fail "edgeSource needs mqtt.secretName" }}
{{- else if and (eq .mode "beside") (or (has "detector" $on) (has "dependencies" $on)) }}
  {{- fail "Karmada's manager cannot switch off its detector and dependencies controller, so ours cannot run beside it; use mode=replace" }}
{{- else if and (ne .mode "standalone") (eq (eq .mode "beside") (eq (include "flotilla.leaseName" $) "karmada-controller-manager")) }}
  {{- fail "lease.name must be karmada-controller-manager in mode=replace, and any other in mode=beside" }}
{{- end }}
{{- end }}
{{- end }}
