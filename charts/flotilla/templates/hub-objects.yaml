{{- if include "flotilla.isOnHub" . }}
{{- include "flotilla.hubObjects" . }}
{{- else if .Values.hub.create }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "flotilla.metadata" (list . "-hub-objects") | nindent 2 }}
data:
  objects.yaml: |
    {{- include "flotilla.hubObjects" . | trim | nindent 4 }}
{{- end }}
