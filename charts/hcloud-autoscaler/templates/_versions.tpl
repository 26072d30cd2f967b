{{/* The 33 of a version such as v1.33.4+k3s1. Empty for any other text. */}}
{{- define "hcloud-autoscaler.minor" -}}
{{- regexFind "^v?1[.][0-9]+" . | splitList "." | last -}}
{{- end -}}

{{/*
An autoscaler that is newer than its cluster may wait for ever on an API that is not there.
v1.37.0 is left out because it panics if a Node vanishes while it is being drained.
*/}}
{{- define "hcloud-autoscaler.autoscalerTag" -}}
{{- $releases := list "v1.30.7" "v1.31.5" "v1.32.7" "v1.33.6" "v1.34.5" "v1.35.2" "v1.36.1" -}}
{{- $cluster := .Capabilities.KubeVersion.Version -}}
{{- $tag := "" -}}
{{- range $releases -}}
{{- if le (include "hcloud-autoscaler.minor" . | int) (include "hcloud-autoscaler.minor" $cluster | int) -}}
{{- $tag = . -}}
{{- end -}}
{{- end -}}
{{- $tooOld := printf "Kubernetes %s is older than 1.30, the oldest autoscaler that the provider serves: upgrade the cluster, or set autoscaler.image.tag (with `helm template`, pass the cluster's --kube-version)" $cluster -}}
{{- .Values.autoscaler.image.tag | default $tag | required $tooOld -}}
{{- end -}}

{{/* The autoscaler's minor version. A tag that tells none is taken to fit the cluster. */}}
{{- define "hcloud-autoscaler.autoscalerMinor" -}}
{{- include "hcloud-autoscaler.autoscalerTag" . | include "hcloud-autoscaler.minor" | default (include "hcloud-autoscaler.minor" .Capabilities.KubeVersion.Version) -}}
{{- end -}}
