{{- if .Values.hub.create }}
{{- $hub := include "flotilla.hub" . | fromYaml }}
apiVersion: v1
kind: Service
metadata:
  {{- include "flotilla.metadata" (list . "-hub") | nindent 2 }}
  {{- with $hub.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $hub.service.type }}
  selector:
    {{- include "flotilla.hubSelector" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
{{- if $hub.snapshots.claimName }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "flotilla.metadata" (list . "-hub-etcd") | nindent 2 }}
spec:
  selector:
    {{- include "flotilla.hubSelector" . | nindent 4 }}
  ports:
    - {name: etcd, port: {{ $hub.etcd.clientPort }}, targetPort: etcd}
{{- end }}
{{- if gt (int $hub.members) 1 }}
{{- range until (int $hub.members) }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "flotilla.metadata" (list $ (printf "-hub-%d" .)) | nindent 2 }}
spec:
  # etcd accepts a peer only if a name in its certificate leads to the address that it calls from.
  clusterIP: None
  # No member is ready before it has found the others.
  publishNotReadyAddresses: true
  selector:
    statefulset.kubernetes.io/pod-name: {{ $hub.name }}-{{ . }}
  ports:
    - {name: etcd, port: {{ $hub.etcd.clientPort }}}
    - {name: peers, port: {{ $hub.etcd.peerPort }}}
{{- end }}
{{- end }}
{{- end }}
