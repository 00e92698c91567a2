{{- $policy := (include "flotilla.values" . | fromYaml).networkPolicy }}
{{- if and $policy.enabled (include "flotilla.isDeployed" .) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "flotilla.metadata" (list . "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "flotilla.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: metrics}]
      {{- with $policy.metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
{{- if .Values.hub.create }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "flotilla.metadata" (list . "-hub") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "flotilla.hubSelector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: https}]
      {{- with $policy.hubFrom }}
      from: {{ append . (dict "podSelector" (dict "matchLabels" (include "flotilla.selector" $ | fromYaml))) | toJson }}
      {{- end }}
    - ports: [{port: etcd}, {port: peers}]
      from:
        - podSelector:
            matchLabels:
              {{- include "flotilla.releaseSelector" . | nindent 14 }}
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [hub, hub-snapshot]}
    - ports: [{port: etcd-metrics}]
      {{- with $policy.metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
{{- end }}
{{- end }}
