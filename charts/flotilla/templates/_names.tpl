{{/* Short enough for the suffixes that the chart and a StatefulSet add. */}}
{{- define "flotilla.name" -}}
{{- ternary .Release.Name (printf "%s-flotilla" .Release.Name) (contains "flotilla" .Release.Name) | trunc 46 | trimSuffix "-" -}}
{{- end }}

{{/* For objects outside the release's namespace, where two releases of one name must not meet. */}}
{{- define "flotilla.globalName" -}}
{{ .Release.Namespace }}:{{ include "flotilla.name" . }}
{{- end }}

{{- define "flotilla.component" -}}
{{ ternary "agent" "manager" (eq .Values.mode "agent") }}
{{- end }}

{{- define "flotilla.leaseName" -}}
{{ .Values.lease.name | default (ternary (include "flotilla.name" .) "karmada-controller-manager" (eq .Values.mode "beside")) }}
{{- end }}

{{- define "flotilla.releaseSelector" -}}
app.kubernetes.io/name: flotilla
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "flotilla.selector" -}}
{{ include "flotilla.releaseSelector" . }}
app.kubernetes.io/component: {{ include "flotilla.component" . }}
{{- end }}

{{- define "flotilla.hubSelector" -}}
{{ include "flotilla.releaseSelector" . }}
app.kubernetes.io/component: hub
{{- end }}

{{- define "flotilla.labels" -}}
{{ include "flotilla.releaseSelector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Name, namespace and labels. Takes the root context and a suffix for the name. */}}
{{- define "flotilla.metadata" -}}
{{- $root := first . -}}
name: {{ include "flotilla.name" $root }}{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "flotilla.labels" $root | nindent 2 }}
{{- end }}
