{{- define "flotilla.kubeconfig" -}}
{{- $cluster := dict "server" .server "certificate-authority-data" (b64enc .ca) }}
{{- dict "apiVersion" "v1" "kind" "Config" "current-context" "flotilla-hub"
  "clusters" (list (dict "name" "flotilla-hub" "cluster" $cluster))
  "users" (list (dict "name" "flotilla-hub" "user" (dict "token" .token)))
  "contexts" (list (dict "name" "flotilla-hub" "context" (dict "cluster" "flotilla-hub" "user" "flotilla-hub")))
  | toPrettyJson | b64enc }}
{{- end }}

{{- if .Values.hub.create }}
{{- $name := include "flotilla.name" . }}
{{- $host := printf "%s-hub.%s.svc" $name .Release.Namespace }}
{{- $days := 3650 }}

{{- /* What an earlier revision made stays. Only what is missing is made. */}}
{{- $own := dict }}
{{- range $key, $value := (lookup "v1" "Secret" .Release.Namespace (print $name "-hub")).data }}
  {{- $_ := set $own $key (b64dec $value) }}
{{- end }}
{{- if not (hasKey $own "ca.key") }}
  {{- $ca := genCA "flotilla-hub-ca" $days }}
  {{- $own = mergeOverwrite $own (dict "ca.crt" $ca.Cert "ca.key" $ca.Key "hosts" "") }}
{{- end }}
{{- if not (hasKey $own "accounts.key") }}{{ $_ := set $own "accounts.key" (genPrivateKey "ecdsa") }}{{ end }}
{{- range list "admin.token" "collector.token" "manager.token" }}
  {{- if not (hasKey $own .) }}{{ $_ := set $own . (randAlphaNum 48) }}{{ end }}
{{- end }}

{{- /* The same authority signs a new certificate when the hub's addresses change. */}}
{{- $external := (urlParse .Values.hub.externalURL).hostname }}
{{- $hosts := printf "%s,%s" $host $external }}
{{- if or (ne (get $own "hosts") $hosts) (not (hasKey $own "tls.key")) }}
  {{- $addresses := list "127.0.0.1" }}
  {{- $names := list $host "localhost" }}
  {{- if regexMatch "^[0-9.]+$|:" $external }}
    {{- $addresses = append $addresses $external | uniq }}
  {{- else }}
    {{- $names = append $names $external | uniq }}
  {{- end }}
  {{- $ca := buildCustomCert (get $own "ca.crt" | b64enc) (get $own "ca.key" | b64enc) }}
  {{- $tls := genSignedCert "flotilla-hub" $addresses $names $days $ca }}
  {{- $own = mergeOverwrite $own (dict "tls.crt" $tls.Cert "tls.key" $tls.Key "hosts" $hosts) }}
{{- end }}

{{- /* Tokens, because Helm cannot put a group into a certificate. The manager goes by its ServiceAccount's name. */}}
{{- $users := list
  (printf "%s,admin,admin,system:masters" (get $own "admin.token"))
  (printf "%s,collector,collector,system:masters" (get $own "collector.token"))
  (printf "%s,system:serviceaccount:%s:%s,manager,system:serviceaccounts" (get $own "manager.token") .Release.Namespace $name) }}
{{- $_ := set $own "tokens.csv" (join "\n" $users) }}
{{- $inCluster := dict "ca" (get $own "ca.crt") "server" (printf "https://%s:443" $host) }}
{{- $admin := merge (dict "token" (get $own "admin.token")) $inCluster }}
{{- $collector := dict "token" (get $own "collector.token") "server" (printf "https://127.0.0.1:%d" (int .Values.hub.apiServer.port)) }}
{{- $_ := set $own "collector.kubeconfig" (include "flotilla.kubeconfig" (merge $collector $inCluster) | b64dec) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "flotilla.metadata" (list . "-hub") | nindent 2 }}
  annotations:
    # As etcd's volume is, so that a new install finds the hub as it was.
    helm.sh/resource-policy: keep
data:
  {{- range $key, $value := $own }}
  {{ $key }}: {{ b64enc $value }}
  {{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "flotilla.metadata" (list . "-hub-admin") | nindent 2 }}
data:
  kubeconfig: {{ include "flotilla.kubeconfig" (merge (dict "server" .Values.hub.externalURL) $admin) }}
  in-cluster: {{ include "flotilla.kubeconfig" $admin }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "flotilla.metadata" (list . "-hub-manager") | nindent 2 }}
data:
  kubeconfig: {{ include "flotilla.kubeconfig" (merge (dict "token" (get $own "manager.token")) $inCluster) }}
{{- end }}
