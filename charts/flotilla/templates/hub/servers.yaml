{{- if .Values.hub.create }}
{{- $name := print (include "flotilla.name" .) "-hub" }}
{{- $hub := .Values.hub }}
{{- $clients := printf "http://127.0.0.1:%d" (int $hub.etcd.clientPort) }}
{{- $peers := printf "http://127.0.0.1:%d" (int $hub.etcd.peerPort) }}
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
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "flotilla.metadata" (list . "-hub") | nindent 2 }}
spec:
  serviceName: {{ $name }}
  replicas: 1
  # Otherwise an upgrade could not replace a pod that never became ready.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "flotilla.hubSelector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "flotilla.hubSelector" . | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- include "flotilla.placement" . | nindent 6 }}
      containers:
        - name: etcd
          image: {{ $hub.etcd.image | quote }}
          command: [etcd]
          args:
            - --data-dir=/var/lib/etcd/data
            - --listen-client-urls={{ $clients }}
            - --advertise-client-urls={{ $clients }}
            - --listen-peer-urls={{ $peers }}
            - --initial-advertise-peer-urls={{ $peers }}
            - --initial-cluster=default={{ $peers }}
            {{- range $hub.etcd.extraArgs }}
            - {{ quote . }}
            {{- end }}
          resources:
            {{- toYaml $hub.etcd.resources | nindent 12 }}
          securityContext:
            {{- include "flotilla.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/etcd}
        - name: api-server
          image: {{ $hub.apiServer.image | quote }}
          command: [kube-apiserver]
          args:
            - --secure-port={{ $hub.apiServer.port }}
            - --etcd-servers={{ $clients }}
            - --tls-cert-file=/etc/hub/tls.crt
            - --tls-private-key-file=/etc/hub/tls.key
            - --client-ca-file=/etc/hub/ca.crt
            - --token-auth-file=/etc/hub/tokens.csv
            - --authorization-mode=RBAC
            - --service-account-issuer=https://{{ $name }}.{{ .Release.Namespace }}.svc
            - --service-account-key-file=/etc/hub/accounts.key
            - --service-account-signing-key-file=/etc/hub/accounts.key
            - --service-cluster-ip-range=10.96.0.0/12
            - --profiling=false
            # No pod runs on a hub, so none has to find it, and templates may ask for whatever members allow.
            - --advertise-address=127.0.0.1
            - --endpoint-reconciler-type=none
            - --allow-privileged=true
            # These would wait for controllers that a hub does not run.
            - --disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection
            {{- range $hub.apiServer.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: https, containerPort: {{ $hub.apiServer.port }}}
          startupProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: "/livez?exclude=etcd", port: https, scheme: HTTPS}
            timeoutSeconds: 15
            failureThreshold: 8
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 15
          resources:
            {{- toYaml $hub.apiServer.resources | nindent 12 }}
          securityContext:
            {{- include "flotilla.containerSecurity" . | nindent 12 }}
              # The image's binary carries this capability, and cannot be started without it.
              add: [NET_BIND_SERVICE]
          volumeMounts:
            - {name: server, mountPath: /etc/hub, readOnly: true}
        - name: collector
          image: {{ $hub.collector.image | quote }}
          command: [kube-controller-manager]
          args:
            - --kubeconfig=/etc/hub/kubeconfig
            - --controllers=garbagecollector,namespace
            - --leader-elect=false
            - --secure-port=0
            - --kube-api-qps=100
            - --kube-api-burst=200
          resources:
            {{- toYaml $hub.collector.resources | nindent 12 }}
          securityContext:
            {{- include "flotilla.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: collector, mountPath: /etc/hub, readOnly: true}
      volumes:
        - name: server
          secret:
            secretName: {{ $name }}
            items:
              {{- range list "ca.crt" "tls.crt" "tls.key" "accounts.key" "tokens.csv" }}
              - {key: {{ . }}, path: {{ . }}}
              {{- end }}
        - name: collector
          secret:
            secretName: {{ $name }}
            items:
              - {key: collector.kubeconfig, path: kubeconfig}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $hub.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ $hub.storage.size }}
{{- end }}
