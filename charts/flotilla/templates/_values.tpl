{{/*
The values as YAML. `helm upgrade --reuse-values` leaves out the defaults that an older chart did not have, so they are
repeated here, unless a template reads a missing one as empty.
*/}}
{{- define "flotilla.values" -}}
{{- $defaults := include "flotilla.addedDefaults" . | fromYaml }}
{{- mergeOverwrite $defaults (deepCopy .Values) | toYaml }}
{{- end }}

{{- define "flotilla.addedDefaults" -}}
hub:
  replicas: 1
  encryption: false
  snapshots: {schedule: "17 */6 * * *", keep: 28}
  etcd:
    restoreImage: gcr.io/etcd-development/etcd:v3.6.5
    metricsPort: 2381
    external: {endpoints: []}
rbac: {tenantRoles: true}
flowControl: {create: true, shares: 30}
networkPolicy: {}
clusterAPI:
  kubeconfigSecret: {key: kubeconfig}
agent: {certRotation: true}
{{- end }}
