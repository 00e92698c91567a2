{{- define "flotilla.prepareHook" -}}
helm.sh/hook: pre-install,pre-upgrade,pre-rollback
helm.sh/hook-weight: {{ quote . }}
helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

{{- define "flotilla.preparePod" -}}
{{- $hub := include "flotilla.hub" . | fromYaml }}
{{- include "flotilla.jobPod" (list . "hub-prepare") }}
  serviceAccountName: {{ $hub.name }}-prepare
  automountServiceAccountToken: true
  containers:
    - name: prepare
      {{- include "flotilla.jobContainer" (list . "") | nindent 6 }}
      command: [flotilla]
      args:
        - own-hub
        - prepare
        - --namespace={{ .Release.Namespace }}
        - --name={{ $hub.name }}
        - --service-host={{ $hub.name }}.{{ $hub.domain }}
        - --port={{ $hub.apiServer.port }}
        - {{ print "--external-url=" $hub.externalURL | quote }}
        - {{ print "--external-host=" (urlParse $hub.externalURL).hostname | quote }}
        {{- range list "etcd" "0" "1" "2" }}
        - --etcd-hosts={{ $hub.name }}-{{ . }}.{{ $hub.domain }}
        {{- end }}
        # The manager goes by its ServiceAccount's name, as it does on any other hub.
        - --manager=system:serviceaccount:{{ .Release.Namespace }}:{{ include "flotilla.name" . }}
        - --restore-jobs=app.kubernetes.io/instance={{ .Release.Name }},app.kubernetes.io/component=hub-restore
        {{- with $hub.members }}
        - --members={{ . }}
        {{- end }}
        {{- if $hub.encryption }}
        - --encrypted
        {{- end }}
        {{- if $hub.restore }}
        - {{ include "flotilla.etcdClaim" $hub | fromYaml | toJson | print "--restore-into=" | quote }}
        {{- end }}
{{- end }}

{{- /* The keys are made in the cluster, because a render that cannot look into the cluster would make new ones. */}}
{{- if .Values.hub.create }}
{{- include "flotilla.checkHub" . }}
{{- $name := print (include "flotilla.name" .) "-hub" }}
{{- $pod := include "flotilla.preparePod" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "flotilla.metadata" (list . "-hub-prepare") | nindent 2 }}
  annotations:
    {{- include "flotilla.prepareHook" -1 | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "flotilla.metadata" (list . "-hub-prepare") | nindent 2 }}
  annotations:
    {{- include "flotilla.prepareHook" -1 | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [secrets, configmaps], verbs: [create]}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $name }}, {{ $name }}-encryption, {{ $name }}-admin, {{ $name }}-manager]
    verbs: [get, update]
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $name }}-encrypted], verbs: [get]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list, create]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "flotilla.metadata" (list . "-hub-prepare") | nindent 2 }}
  annotations:
    {{- include "flotilla.prepareHook" -1 | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-prepare}
subjects:
  - {kind: ServiceAccount, namespace: {{ .Release.Namespace | quote }}, name: {{ $name }}-prepare}
---
apiVersion: batch/v1
kind: Job
metadata:
  # A Job's pod cannot change, and `kubectl apply` knows no hooks, so another pod takes another name.
  {{- include "flotilla.metadata" (list . (print "-prepare-" (sha256sum $pod | trunc 6))) | nindent 2 }}
  annotations:
    {{- include "flotilla.prepareHook" 0 | nindent 4 }}
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 2
  ttlSecondsAfterFinished: 3600
  template:
    {{- $pod | nindent 4 }}
{{- end }}
