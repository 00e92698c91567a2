{{- if include "flotilla.isDeployed" . }}
{{- $isAgent := eq .Values.mode "agent" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "flotilla.metadata" (list . "") | nindent 2 }}
spec:
  {{- if $isAgent }}
  # A member has one agent at a time.
  replicas: 1
  strategy: {type: Recreate}
  {{- else if .Values.hub.restore }}
  replicas: 0
  {{- else }}
  replicas: {{ .Values.manager.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "flotilla.selector" . | nindent 6 }}
  template:
    {{- include "flotilla.pod" . | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "flotilla.metadata" (list . "") | nindent 2 }}
    app.kubernetes.io/component: {{ include "flotilla.component" . }}
spec:
  selector:
    {{- include "flotilla.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ .Values.ports.metrics }}, targetPort: metrics}
{{- if and (not $isAgent) .Values.manager.disruptionBudget }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "flotilla.metadata" (list . "") | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "flotilla.selector" . | nindent 6 }}
{{- end }}
{{- end }}
