{{- if include "flotilla.isDeployed" . }}
{{- $isManager := ne .Values.mode "agent" }}
{{- with .Values.monitoring }}
{{- if .serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "flotilla.metadata" (list $ "") | nindent 2 }}
    {{- with .serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "flotilla.selector" $ | nindent 6 }}
  endpoints:
    - {port: metrics, interval: {{ .serviceMonitor.interval }}}
{{- end }}
{{- if and .prometheusRule.enabled $isManager }}
{{- $ours := printf "job=%q, namespace=%q" (include "flotilla.name" $) $.Release.Namespace }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "flotilla.metadata" (list $ "") | nindent 2 }}
    {{- with .prometheusRule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- $.Files.Get "files/alerts.yaml" | replace "job=\"flotilla\"" $ours | nindent 2 }}
{{- end }}
{{- if and .dashboard.enabled $isManager }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "flotilla.metadata" (list $ "-dashboard") | nindent 2 }}
    {{- with .dashboard.labels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  flotilla.json: |
    {{- $.Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}
