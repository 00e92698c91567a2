{{/*
The values as YAML. `helm upgrade --reuse-values` leaves out the defaults that an older chart did not have, so those that
are more than empty are repeated here, as are the tables that hold them.
*/}}
{{- define "flotilla.values" -}}
{{- $defaults := include "flotilla.addedDefaults" . | fromYaml }}
{{- mergeOverwrite $defaults (deepCopy .Values) | toYaml }}
{{- end }}

{{- define "flotilla.addedDefaults" -}}
hub:
  replicas: 1
  snapshots: {schedule: "17 */6 * * *", keep: 28}
  etcd:
    restoreImage: gcr.io/etcd-development/etcd:v3.6.5
    metricsPort: 2381
    external: {}
rbac: {tenantRoles: true}
flowControl: {create: true, shares: 30}
networkPolicy: {}
clusterAPI:
  kubeconfigSecret: {key: kubeconfig}
agent: {certRotation: true}
{{- end }}
