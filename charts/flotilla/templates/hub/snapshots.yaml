{{- $hub := include "flotilla.hub" . | fromYaml }}
{{- if and $hub.create $hub.snapshots.claimName }}
apiVersion: batch/v1
kind: CronJob
metadata:
  # A CronJob's name has at most 52 characters.
  {{- include "flotilla.metadata" (list . (ternary "-snapshot" "-snap" (le (len $hub.name) 47))) | nindent 2 }}
spec:
  schedule: {{ $hub.snapshots.schedule | quote }}
  suspend: {{ not (empty $hub.restore) }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 3
      # One that hangs would keep all later ones from starting.
      activeDeadlineSeconds: 3600
      template:
        {{- include "flotilla.jobPod" (list . "hub-snapshot") | nindent 8 }}
          automountServiceAccountToken: false
          initContainers:
            - name: save
              {{- include "flotilla.jobContainer" (list . $hub.etcd.image) | nindent 14 }}
              command: [etcdctl]
              args:
                - --endpoints=https://{{ $hub.name }}-etcd.{{ $hub.domain }}:{{ $hub.etcd.clientPort }}
                - --cacert=/etc/etcd/ca.crt
                - --cert=/etc/etcd/tls.crt
                - --key=/etc/etcd/tls.key
                - snapshot
                - save
                - /snapshots/unfinished-$(POD_NAME)
              volumeMounts:
                - {name: etcd, mountPath: /etc/etcd, readOnly: true}
                - {name: snapshots, mountPath: /snapshots}
          containers:
            - name: keep
              {{- include "flotilla.jobContainer" (list . "") | nindent 14 }}
              command: [flotilla]
              args:
                - own-hub
                - keep-snapshot
                - --file=/snapshots/unfinished-$(POD_NAME)
                - --keep={{ int $hub.snapshots.keep }}
              volumeMounts:
                - {name: snapshots, mountPath: /snapshots}
          volumes:
            - {{ include "flotilla.etcdVolume" $hub | fromYaml | toJson }}
            - {name: snapshots, persistentVolumeClaim: {claimName: {{ $hub.snapshots.claimName | quote }}}}
{{- end }}
