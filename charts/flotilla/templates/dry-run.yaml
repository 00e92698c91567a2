{{- if and .Values.manager.enabled .Values.dryRun }}
apiVersion: batch/v1
kind: Job
metadata:
  # Each upgrade is a new run.
  {{- include "flotilla.metadata" (list . (printf "-dry-run-%d" .Release.Revision)) | nindent 2 }}
spec:
  backoffLimit: 0
  template:
    {{- include "flotilla.pod" . | nindent 4 }}
{{- end }}
