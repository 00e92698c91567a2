{{/* The bytes in a quantity of memory, or 0 if its unit is not a usual one. */}}
{{- define "flotilla.bytes" -}}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- $unit := regexFind "[A-Za-z]*$" (toString .) }}
{{- mulf (trimSuffix $unit (toString .)) (get $units $unit) }}
{{- end }}

{{/*
Helm merges the default limit into values that only change the request. No pod may ask for more than its limit, and one
that asks for nothing reserves all of it.
*/}}
{{- define "flotilla.resources" -}}
{{- $resources := deepCopy (.Values.resources | default dict) }}
{{- $request := include "flotilla.bytes" (get ($resources.requests | default dict) "memory") | float64 }}
{{- $isDefault := eq (get ($resources.limits | default dict) "memory" | toString) "2Gi" }}
{{- $fits := and (gt $request 0.0) (le $request (include "flotilla.bytes" "2Gi" | float64)) }}
{{- if and $isDefault (not $fits) }}{{ $_ := unset $resources.limits "memory" }}{{ end }}
{{- toYaml $resources }}
{{- end }}
