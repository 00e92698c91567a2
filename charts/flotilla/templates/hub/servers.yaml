{{- if .Values.hub.create }}
{{- $hub := include "flotilla.hub" . | fromYaml }}
{{- $name := $hub.name }}
{{- $members := int $hub.members }}
{{- $hasSeveral := gt (int $hub.replicas) 1 }}
{{- $hasEtcdTLS := or $members $hub.etcd.external.secretName }}
{{- $ownEtcd := printf "https://127.0.0.1:%d" (int $hub.etcd.clientPort) }}
{{- $etcdServers := $hub.etcd.external.endpoints }}
{{- range until $members }}
  {{- $member := printf "https://%s-%d.%s:%d" $name . $hub.domain (int $hub.etcd.clientPort) }}
  {{- $etcdServers = append $etcdServers (ternary $member $ownEtcd $hasSeveral) }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "flotilla.metadata" (list . "-hub") | nindent 2 }}
spec:
  serviceName: {{ $name }}
  replicas: {{ ternary (int $hub.replicas) 0 (empty $hub.restore) }}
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
      {{- if $hasSeveral }}
      {{- include "flotilla.apart" (include "flotilla.hubSelector" . | fromYaml) | nindent 6 }}
      {{- end }}
      containers:
        {{- if $members }}
        - name: etcd
          image: {{ $hub.etcd.image | quote }}
          command: [etcd]
          args:
            - --data-dir=/var/lib/etcd/data
            - --quota-backend-bytes={{ include "flotilla.etcdQuota" $hub }}
            - --listen-client-urls=https://0.0.0.0:{{ $hub.etcd.clientPort }}
            - --listen-metrics-urls=http://0.0.0.0:{{ $hub.etcd.metricsPort }}
            - --client-cert-auth
            - --trusted-ca-file=/etc/etcd/ca.crt
            - --cert-file=/etc/etcd/tls.crt
            - --key-file=/etc/etcd/tls.key
            {{- include "flotilla.etcdMember" (list $hub "$(POD_NAME)") | nindent 12 }}
            {{- if $hasSeveral }}
            - --advertise-client-urls=https://$(POD_NAME).{{ $hub.domain }}:{{ $hub.etcd.clientPort }}
            - --listen-peer-urls=https://0.0.0.0:{{ $hub.etcd.peerPort }}
            - --peer-client-cert-auth
            - --peer-trusted-ca-file=/etc/etcd/ca.crt
            - --peer-cert-file=/etc/etcd/tls.crt
            - --peer-key-file=/etc/etcd/tls.key
            {{- else }}
            - --advertise-client-urls={{ $ownEtcd }}
            - --listen-peer-urls=http://127.0.0.1:{{ $hub.etcd.peerPort }}
            {{- end }}
            {{- range $hub.etcd.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            # For `kubectl exec ... -- etcdctl`.
            - {name: ETCDCTL_ENDPOINTS, value: {{ quote $ownEtcd }}}
            - {name: ETCDCTL_CACERT, value: /etc/etcd/ca.crt}
            - {name: ETCDCTL_CERT, value: /etc/etcd/tls.crt}
            - {name: ETCDCTL_KEY, value: /etc/etcd/tls.key}
          ports:
            - {name: etcd, containerPort: {{ $hub.etcd.clientPort }}}
            - {name: peers, containerPort: {{ $hub.etcd.peerPort }}}
            - {name: etcd-metrics, containerPort: {{ $hub.etcd.metricsPort }}}
          # An upgrade or a drain takes the next pod only once this member is back.
          readinessProbe:
            httpGet: {path: "/health?exclude=NOSPACE", port: etcd-metrics}
            periodSeconds: 5
            timeoutSeconds: 15
          resources:
            {{- toYaml $hub.etcd.resources | nindent 12 }}
          securityContext:
            {{- include "flotilla.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/etcd}
            - {name: etcd, mountPath: /etc/etcd, readOnly: true}
        {{- end }}
        - name: api-server
          image: {{ $hub.apiServer.image | quote }}
          command: [kube-apiserver]
          args:
            - --secure-port={{ $hub.apiServer.port }}
            - --etcd-servers={{ join "," $etcdServers }}
            {{- if $hasEtcdTLS }}
            - --etcd-cafile=/etc/etcd/ca.crt
            - --etcd-certfile=/etc/etcd/tls.crt
            - --etcd-keyfile=/etc/etcd/tls.key
            {{- end }}
            # Both files read what either wrote.
            - --encryption-provider-config=/etc/hub/{{ ternary "encrypt" "decrypt" $hub.encryption }}.json
            {{- if $hasSeveral }}
            # Until the Service sends no more connections here.
            - --shutdown-delay-duration=5s
            {{- end }}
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
            {{- if not $hub.admissionWebhooks }}
            # A webhook configuration is a template here: the pods that it calls run on members.
            - --disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook
            {{- end }}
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
            {{- if $hasEtcdTLS }}
            - {name: etcd, mountPath: /etc/etcd, readOnly: true}
            {{- end }}
        - name: collector
          image: {{ $hub.collector.image | quote }}
          command: [kube-controller-manager]
          args:
            - --kubeconfig=/etc/hub/kubeconfig
            - --controllers=garbagecollector,namespace,clusterrole-aggregation,ttl-after-finished
            - --leader-elect={{ $hasSeveral }}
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
              {{- range list "ca.crt" "tls.crt" "tls.key" "accounts.key" "tokens.csv" "encrypt.json" "decrypt.json" }}
              - {key: {{ . }}, path: {{ . }}}
              {{- end }}
              {{- with $members }}
              # No pod starts until the Job `prepare` has agreed to this number of members.
              - {key: etcd-members-{{ . }}, path: etcd-members}
              {{- end }}
        - name: collector
          secret:
            secretName: {{ $name }}
            items:
              - {key: collector.kubeconfig, path: kubeconfig}
        {{- if $hasEtcdTLS }}
        - {{ include "flotilla.etcdVolume" $hub | fromYaml | toJson }}
        {{- end }}
  {{- if $members }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        {{- include "flotilla.etcdClaim" $hub | nindent 8 }}
  {{- end }}
{{- if $hasSeveral }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "flotilla.metadata" (list . "-hub") | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "flotilla.hubSelector" . | nindent 6 }}
{{- end }}
{{- end }}
