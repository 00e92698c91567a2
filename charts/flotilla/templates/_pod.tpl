{{- define "flotilla.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities:
  drop: [ALL]
{{- end }}

{{/* The part of a pod's spec that the hub's pod shares. */}}
{{- define "flotilla.placement" -}}
{{- $spec := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
{{- range $key, $value := $spec }}{{ if not $value }}{{ $_ := unset $spec $key }}{{ end }}{{ end }}
{{- set $spec "securityContext" .Values.podSecurityContext | toYaml }}
{{- end }}

{{- define "flotilla.args" -}}
{{- if eq .Values.mode "agent" -}}
- agent
- {{ printf "--cluster-name=%s" .Values.agent.clusterName | quote }}
{{- else -}}
- manager
- --controllers={{ include "flotilla.controllers" . }}
- --leader-elect-resource-name={{ include "flotilla.leaseName" . }}
- --leader-elect-resource-namespace={{ .Values.lease.namespace }}
{{- range $gate, $on := .Values.featureGates }}
- --feature-gates={{ $gate }}={{ $on }}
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
{{- $annotations := deepCopy .Values.podAnnotations }}
{{- if .Values.hub.create }}
  {{- $_ := set $annotations "flotilla.io/hub-objects" (include "flotilla.hubObjects" . | sha256sum) }}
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
  automountServiceAccountToken: {{ not $hubSecret }}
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
  {{- if .Values.hub.create }}
  # Not a hook: Helm would run that only after the manager is ready, which takes the CRDs.
  initContainers:
    - name: hub-objects
      image: {{ .Values.hub.kubectl.image | quote }}
      command: [kubectl]
      args:
        - apply
        - --server-side
        - --force-conflicts
        - --field-manager=flotilla-chart
        - --filename=/etc/flotilla/objects/objects.yaml
        - --kubeconfig=/etc/flotilla/admin/in-cluster
        - --cache-dir=/var/cache/kubectl
      resources:
        {{- toYaml .Values.hub.kubectl.resources | nindent 8 }}
      securityContext:
        {{- include "flotilla.containerSecurity" . | nindent 8 }}
      volumeMounts:
        - {name: objects, mountPath: /etc/flotilla/objects, readOnly: true}
        - {name: admin, mountPath: /etc/flotilla/admin, readOnly: true}
        - {name: cache, mountPath: /var/cache/kubectl}
  {{- end }}
  containers:
    - name: {{ include "flotilla.component" . }}
      image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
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
        {{- include "flotilla.resources" . | nindent 8 }}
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
  volumes:
    {{- with $hubSecret }}
    - {name: hub, secret: {secretName: {{ quote . }}}}
    {{- end }}
    {{- with .Values.mqtt.secretName }}
    - {name: mqtt, secret: {secretName: {{ quote . }}}}
    {{- end }}
    {{- if .Values.hub.create }}
    - {name: objects, configMap: {name: {{ $name }}-hub-objects}}
    - {name: admin, secret: {secretName: {{ $name }}-hub-admin}}
    - {name: cache, emptyDir: {}}
    {{- end }}
{{- end }}
