{{- include "flotilla.check" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "flotilla.metadata" (list . "") | nindent 2 }}
{{- if and (eq .Values.mode "agent") .Values.rbac.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  # A binding's role cannot change, so another role takes another name.
  name: {{ printf "%s:%s" (include "flotilla.globalName" .) .Values.agent.clusterRole | quote }}
  labels:
    {{- include "flotilla.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Values.agent.clusterRole | quote }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ .Release.Namespace | quote }}, name: {{ include "flotilla.name" . }}}
{{- end }}
