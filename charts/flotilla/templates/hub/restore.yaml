{{/* Takes the root context and the name of the member's pod. */}}
{{- define "flotilla.restorePod" -}}
{{- $root := first . }}
{{- $hub := include "flotilla.hub" $root | fromYaml }}
{{- include "flotilla.jobPod" (list $root "hub-restore") }}
  automountServiceAccountToken: false
  {{- if gt (int $hub.members) 1 }}
  # A new volume binds where its first pod runs, and the hub's pods need three nodes.
  {{- $labels := include "flotilla.releaseSelector" $root | fromYaml | merge (dict "app.kubernetes.io/component" "hub-restore") }}
  {{- include "flotilla.apart" $labels | nindent 2 }}
  {{- end }}
  initContainers:
    # Into a directory of its own, so that a bad snapshot leaves the data as it is.
    - name: restore
      {{- include "flotilla.jobContainer" (list $root $hub.etcd.restoreImage) | nindent 6 }}
      command: [etcdutl]
      args:
        - snapshot
        - restore
        - /snapshots/{{ $hub.restore }}
        - --data-dir=/var/lib/etcd/restored-$(POD_NAME)
        {{- include "flotilla.etcdMember" (list $hub (last .)) | nindent 8 }}
        # Members with other data cannot join these.
        - --initial-cluster-token={{ $hub.restore }}
        # Every client that watched the hub must list again.
        - --bump-revision=1000000000
        - --mark-compacted
      volumeMounts:
        - {name: data, mountPath: /var/lib/etcd}
        - {name: snapshots, mountPath: /snapshots, readOnly: true}
  containers:
    - name: use
      {{- include "flotilla.jobContainer" (list $root "") | nindent 6 }}
      command: [flotilla]
      args:
        - own-hub
        - use-restored
        - --restored=/var/lib/etcd/restored-$(POD_NAME)
        - --data-dir=/var/lib/etcd/data
      volumeMounts:
        - {name: data, mountPath: /var/lib/etcd}
  volumes:
    - {name: data, persistentVolumeClaim: {claimName: data-{{ last . }}}}
    - {name: snapshots, persistentVolumeClaim: {claimName: {{ $hub.snapshots.claimName | quote }}}}
{{- end }}

{{- $hub := include "flotilla.hub" . | fromYaml }}
{{- if and $hub.create $hub.restore }}
{{- range until (int $hub.members) }}
{{- $pod := include "flotilla.restorePod" (list $ (printf "%s-%d" $hub.name .)) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "flotilla.metadata" (list $ (printf "-restore-%d-%s" . (sha256sum $pod | trunc 6))) | nindent 2 }}
    app.kubernetes.io/component: hub-restore
spec:
  backoffLimit: 1
  template:
    {{- $pod | nindent 4 }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "flotilla.metadata" (list . "-refuse-rollback") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-rollback
    helm.sh/hook-weight: "-2"
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: 600
  template:
    {{- include "flotilla.jobPod" (list . "hub-rollback") | nindent 4 }}
      automountServiceAccountToken: false
      containers:
        - name: refuse
          {{- include "flotilla.jobContainer" (list . "") | nindent 10 }}
          command: [flotilla]
          args: [own-hub, refuse-rollback]
{{- end }}
