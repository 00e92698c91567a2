{{- if include "flotilla.isOnHub" . }}
{{- include "flotilla.hubObjects" . }}
{{- else }}
{{- range $index, $part := include "flotilla.initParts" . | fromJsonArray }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "flotilla.metadata" (list $ (printf "-hub-objects-%d" $index)) | nindent 2 }}
data:
  objects-{{ $index }}.yaml: |
    {{- $part | trim | nindent 4 }}
{{- end }}
{{- end }}
