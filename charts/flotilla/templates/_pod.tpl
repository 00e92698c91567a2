{{- define "flotilla.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities:
  drop: [ALL]
{{- end }}

{{/* The part of a pod's spec that the hub's pods share. */}}
{{- define "flotilla.placement" -}}
{{- $spec := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
{{- range $key, $value := $spec }}{{ if not $value }}{{ $_ := unset $spec $key }}{{ end }}{{ end }}
{{- set $spec "securityContext" .Values.podSecurityContext | toYaml }}
{{- end }}

{{- define "flotilla.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "flotilla.args" -}}
{{- $values := include "flotilla.values" . | fromYaml }}
{{- if eq .Values.mode "agent" -}}
- agent
- {{ printf "--cluster-name=%s" .Values.agent.clusterName | quote }}
{{- if .Values.agent.pull }}
- --karmada-kubeconfig=/etc/flotilla/hub/karmada-kubeconfig
- --karmada-kubeconfig-namespace={{ .Release.Namespace }}
- --controllers=*{{ if $values.agent.certRotation }},certRotation{{ end }}
- --report-secrets={{ .Values.agent.reportSecrets | join "," | default "None" }}
- --leader-elect-resource-namespace={{ .Values.lease.namespace }}
{{- range $gate, $on := .Values.featureGates }}
- --feature-gates={{ $gate }}={{ $on }}
{{- end }}
{{- end }}
{{- else -}}
- manager
- --controllers={{ include "flotilla.controllers" . }}
- --leader-elect-resource-name={{ include "flotilla.leaseName" . }}
- --leader-elect-resource-namespace={{ .Values.lease.namespace }}
{{- range $gate, $on := .Values.featureGates }}
- --feature-gates={{ $gate }}={{ $on }}
{{- end }}
{{- with .Values.clusterFailoverAfter }}
- --cluster-failover-after={{ . }}
{{- end }}
{{- if $values.clusterAPI.kubeconfigSecret.name }}
- --cluster-api-kubeconfig=/etc/flotilla/cluster-api/{{ $values.clusterAPI.kubeconfigSecret.key }}
{{- end }}
{{- range $source, $url := .Values.rolloutPrometheus }}
- {{ printf "--rollout-prometheus=%s=%s" $source $url | quote }}
{{- end }}
{{- end }}
{{- if or .Values.hub.create .Values.hub.kubeconfigSecret.name }}
- --kubeconfig=/etc/flotilla/hub/{{ ternary "kubeconfig" .Values.hub.kubeconfigSecret.key .Values.hub.create }}
{{- end }}
{{- if .Values.mqtt.secretName }}
- --mqtt-config=/etc/flotilla/mqtt/{{ .Values.mqtt.key }}
{{- end }}
{{- if .Values.dryRun }}
- --dry-run
{{- end }}
- --metrics-bind-address=:{{ .Values.ports.metrics }}
- --health-probe-bind-address=:{{ .Values.ports.probes }}
- --logging-format={{ .Values.loggingFormat }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}

{{/* The pod template of the manager, the agent or a dry run. */}}
{{- define "flotilla.pod" -}}
{{- $name := include "flotilla.name" . }}
{{- $hubSecret := ternary (print $name "-hub-manager") .Values.hub.kubeconfigSecret.name .Values.hub.create }}
{{- if .Values.agent.pull }}{{ $hubSecret = "karmada-kubeconfig" }}{{ end }}
{{- $clusterAPISecret := (include "flotilla.values" . | fromYaml).clusterAPI.kubeconfigSecret.name }}
{{- $annotations := deepCopy .Values.podAnnotations }}
{{- $initObjects := include "flotilla.initParts" . | fromJsonArray }}
{{- if $initObjects }}
  {{- $_ := set $annotations "flotilla.io/hub-objects" (join "" $initObjects | sha256sum) }}
{{- end -}}
metadata:
  labels:
    {{- merge (include "flotilla.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 4 }}
  {{- with $annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: {{ $name }}
  automountServiceAccountToken: {{ or (not $hubSecret) (eq .Values.mode "agent") }}
  {{- include "flotilla.placement" . | nindent 2 }}
  {{- with .Values.affinity }}
  affinity:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- if .Values.dryRun }}
  restartPolicy: Never
  {{- else }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "flotilla.selector" . | nindent 10 }}
  {{- end }}
  {{- if $initObjects }}
  # Not a hook: Helm would run that only after the manager is ready, which takes the CRDs.
  initContainers:
    - name: hub-objects
      image: {{ .Values.hub.kubectl.image | quote }}
      command: [kubectl]
      args:
        - apply
        {{- if .Values.hub.create }}
        - --server-side
        - --force-conflicts
        - --kubeconfig=/etc/flotilla/admin/in-cluster
        {{- else }}
        # Client-side, so that it owns no field that it leaves as it is. A release on the hub may hold the same CRDs,
        # and its next upgrade would conflict.
        - --kubeconfig=/etc/flotilla/hub/{{ .Values.hub.kubeconfigSecret.key }}
        {{- end }}
        - --field-manager=flotilla-chart
        {{- range until (len $initObjects) }}
        - --filename=/etc/flotilla/objects/objects-{{ . }}.yaml
        {{- end }}
        - --cache-dir=/var/cache/kubectl
      resources:
        {{- toYaml .Values.hub.kubectl.resources | nindent 8 }}
      securityContext:
        {{- include "flotilla.containerSecurity" . | nindent 8 }}
      volumeMounts:
        - {name: objects, mountPath: /etc/flotilla/objects, readOnly: true}
        {{- if .Values.hub.create }}
        - {name: admin, mountPath: /etc/flotilla/admin, readOnly: true}
        {{- else }}
        - {name: hub, mountPath: /etc/flotilla/hub, readOnly: true}
        {{- end }}
        - {name: cache, mountPath: /var/cache/kubectl}
  {{- end }}
  containers:
    - name: {{ include "flotilla.component" . }}
      image: {{ include "flotilla.image" . | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      command: [flotilla]
      args:
        {{- include "flotilla.args" . | nindent 8 }}
      {{- with .Values.extraEnv }}
      env:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if not .Values.dryRun }}
      ports:
        - {name: metrics, containerPort: {{ .Values.ports.metrics }}}
        - {name: probes, containerPort: {{ .Values.ports.probes }}}
      livenessProbe:
        httpGet: {path: /healthz, port: probes}
        periodSeconds: 15
        timeoutSeconds: 5
      readinessProbe:
        httpGet: {path: /readyz, port: probes}
        periodSeconds: 5
        timeoutSeconds: 5
      {{- end }}
      resources:
        {{- toYaml (.Values.resources | default dict) | nindent 8 }}
      securityContext:
        {{- include "flotilla.containerSecurity" . | nindent 8 }}
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        {{- if $hubSecret }}
        - {name: hub, mountPath: /etc/flotilla/hub, readOnly: true}
        {{- end }}
        {{- if .Values.mqtt.secretName }}
        - {name: mqtt, mountPath: /etc/flotilla/mqtt, readOnly: true}
        {{- end }}
        {{- if $clusterAPISecret }}
        - {name: cluster-api, mountPath: /etc/flotilla/cluster-api, readOnly: true}
        {{- end }}
  volumes:
    {{- with $clusterAPISecret }}
    - {name: cluster-api, secret: {secretName: {{ quote . }}}}
    {{- end }}
    {{- with $hubSecret }}
    - {name: hub, secret: {secretName: {{ quote . }}}}
    {{- end }}
    {{- with .Values.mqtt.secretName }}
    - {name: mqtt, secret: {secretName: {{ quote . }}}}
    {{- end }}
    {{- if .Values.hub.create }}
    - {name: admin, secret: {secretName: {{ $name }}-hub-admin}}
    {{- end }}
    {{- if $initObjects }}
    - name: objects
      projected:
        sources:
          {{- range until (len $initObjects) }}
          - configMap: {name: {{ $name }}-hub-objects-{{ . }}}
          {{- end }}
    - {name: cache, emptyDir: {}}
    {{- end }}
{{- end }}
