{{/* The values of the chart's hub as YAML, with what follows from them. */}}
{{- define "flotilla.hub" -}}
{{- $hub := (include "flotilla.values" . | fromYaml).hub }}
{{- $name := print (include "flotilla.name" .) "-hub" }}
{{- $members := ternary (int $hub.replicas) 0 (empty $hub.etcd.external.endpoints) }}
{{- $_ := merge $hub (dict "name" $name "domain" (printf "%s.svc" .Release.Namespace) "members" $members) }}
{{- toYaml $hub }}
{{- end }}

{{/* The flags that tell an etcd member of itself and its peers. Takes the hub's values and the name of the member's pod. */}}
{{- define "flotilla.etcdMember" -}}
{{- $hub := first . }}
{{- $port := int $hub.etcd.peerPort }}
{{- if eq (int $hub.members) 1 -}}
- --name=default
- --initial-advertise-peer-urls=http://127.0.0.1:{{ $port }}
- --initial-cluster=default=http://127.0.0.1:{{ $port }}
{{- else }}
{{- $peers := list }}
{{- range until (int $hub.members) }}
  {{- $peers = append $peers (printf "%s-%d=https://%s-%d.%s:%d" $hub.name . $hub.name . $hub.domain $port) }}
{{- end -}}
- --name={{ last . }}
- --initial-advertise-peer-urls=https://{{ last . }}.{{ $hub.domain }}:{{ $port }}
- --initial-cluster={{ join "," $peers }}
{{- end }}
{{- end }}

{{/*
A quarter of the volume, and no more than etcd is meant for. The rest is for the write-ahead log, for the copy that
defragmenting makes, and for the data that a restore replaces.
*/}}
{{- define "flotilla.etcdQuota" -}}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- $unit := regexFind "[A-Za-z]*$" .storage.size }}
{{- mulf (trimSuffix $unit .storage.size) (get $units $unit) 0.25 | int64 | min 8589934592 }}
{{- end }}

{{- define "flotilla.etcdClaim" -}}
accessModes: [ReadWriteOnce]
{{- with .storage.className }}
storageClassName: {{ quote . }}
{{- end }}
resources:
  requests:
    storage: {{ .storage.size }}
{{- end }}

{{/* The volume with the certificate that etcd and its clients share. */}}
{{- define "flotilla.etcdVolume" -}}
name: etcd
secret:
  {{- if .members }}
  secretName: {{ .name }}
  items:
    {{- range list "ca.crt" "tls.crt" "tls.key" }}
    - {key: etcd-{{ . }}, path: {{ . }}}
    {{- end }}
  {{- else }}
  secretName: {{ .etcd.external.secretName | quote }}
  {{- end }}
{{- end }}

{{/* Keeps the pods with these labels on different nodes, and if possible in different zones. */}}
{{- define "flotilla.apart" -}}
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
        labelSelector: {matchLabels: {{ toJson . }}}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: topology.kubernetes.io/zone
    whenUnsatisfiable: ScheduleAnyway
    labelSelector: {matchLabels: {{ toJson . }}}
{{- end }}

{{/* The head of a pod of the hub's Jobs, up to its containers. Takes the root context and the component. */}}
{{- define "flotilla.jobPod" -}}
metadata:
  labels:
    {{- include "flotilla.releaseSelector" (first .) | nindent 4 }}
    app.kubernetes.io/component: {{ last . }}
spec:
  restartPolicy: Never
  enableServiceLinks: false
  {{- include "flotilla.placement" (first .) | nindent 2 }}
{{- end }}

{{/* What the containers of those pods share. Takes the root context and the image, which is empty for flotilla's. */}}
{{- define "flotilla.jobContainer" -}}
{{- $root := first . -}}
image: {{ last . | default (include "flotilla.image" $root) | quote }}
{{- if not (last .) }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
{{- end }}
env:
  - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
resources:
  {{- toYaml $root.Values.hub.kubectl.resources | nindent 2 }}
securityContext:
  {{- include "flotilla.containerSecurity" $root | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{/* Refuses values of the hub that cannot work together. */}}
{{- define "flotilla.checkHub" -}}
{{- with include "flotilla.hub" . | fromYaml }}
{{- if not (has (int .members) (list 0 1 3)) }}
  {{- fail "hub.replicas must be 1 or 3, unless hub.etcd.external names an outside etcd" }}
{{- else if and (not .members) (or .snapshots.claimName .restore) }}
  {{- fail "hub.snapshots and hub.restore are for the chart's own etcd, and cannot go with hub.etcd.external" }}
{{- else if and .members .etcd.external.secretName }}
  {{- fail "hub.etcd.external.secretName needs hub.etcd.external.endpoints" }}
{{- else if and .restore (not .snapshots.claimName) }}
  {{- fail "hub.restore needs hub.snapshots.claimName, the volume that holds the snapshot" }}
{{- else if and .members (le (include "flotilla.etcdQuota" . | int64) 0) }}
  {{- fail "hub.storage.size must be a quantity such as 8Gi" }}
{{- end }}
{{- end }}
{{- end }}
