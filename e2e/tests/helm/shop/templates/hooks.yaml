apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: migrations
  labels:
    app.kubernetes.io/instance: {{ .Release.Name }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade,post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
rules: []
{{- range $name, $hook := dict "migrate" "pre-install,pre-upgrade" "check" "post-install,post-upgrade" }}
---
# Without labels, so only its name tells its release. The finished `check` stays until the next one replaces it.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  annotations:
    helm.sh/hook: {{ $hook }}
    helm.sh/hook-delete-policy: before-hook-creation{{ if eq $name "migrate" }},hook-succeeded{{ end }}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: {{ $name }}, image: busybox}
{{- end }}
