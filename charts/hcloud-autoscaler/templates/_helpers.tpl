{{/* The name of every object. 53 characters leave room for the suffixes. */}}
{{- define "hcloud-autoscaler.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | replace "." "-" | trunc 53 | trimAll "-" -}}
{{- end -}}

{{- define "hcloud-autoscaler.serviceAccountName" -}}
{{- if .Values.serviceAccount.create -}}
{{- .Values.serviceAccount.name | default (include "hcloud-autoscaler.fullname" .) -}}
{{- else -}}
{{- required "serviceAccount.name is required when serviceAccount.create is false" .Values.serviceAccount.name -}}
{{- end -}}
{{- end -}}

{{- define "hcloud-autoscaler.selectorLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/*
Metadata of a namespaced object.
Takes a dict: root, and optionally a name suffix and further labels.
*/}}
{{- define "hcloud-autoscaler.metadata" -}}
name: {{ print (include "hcloud-autoscaler.fullname" .root) (.suffix | default "") | quote }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "hcloud-autoscaler.labels" . | nindent 2 }}
{{- end -}}

{{/* Takes a dict: root, and optionally further labels, which cannot replace the selector's. */}}
{{- define "hcloud-autoscaler.labels" -}}
{{- $own := include "hcloud-autoscaler.selectorLabels" .root | fromYaml -}}
{{- include "hcloud-autoscaler.textMap" (merge $own (.labels | default dict)) -}}
{{- end -}}

{{/*
A value as text. Helm reads every number in a values file as a float, and would
print the id 100000000 as 1e+08.
*/}}
{{- define "hcloud-autoscaler.text" -}}
{{- if kindIs "string" . }}{{ . }}{{ else if not (kindIs "invalid" .) }}{{ toJson . }}{{ end -}}
{{- end -}}

{{/* Labels or annotations, whose values must be strings. Null removes a key. */}}
{{- define "hcloud-autoscaler.textMap" -}}
{{- $out := dict -}}
{{- range $key, $value := . -}}
{{- if not (kindIs "invalid" $value) -}}
{{- $_ := set $out $key (include "hcloud-autoscaler.text" $value) -}}
{{- end -}}
{{- end -}}
{{- toYaml $out -}}
{{- end -}}

{{/* Takes a dict: repository and tag. A tag may end in a digest. */}}
{{- define "hcloud-autoscaler.image" -}}
{{- printf "%s:%s" .repository (include "hcloud-autoscaler.text" .tag) | toJson -}}
{{- end -}}

{{/* In blocking mode, the minutes that one scale-up call may take. Empty otherwise. */}}
{{- define "hcloud-autoscaler.blockingMinutes" -}}
{{- if eq (lower .Values.hetzner.scaleUpMode) "blocking" -}}
{{- add .Values.hetzner.serverCreationTimeoutMinutes 5 -}}
{{- end -}}
{{- end -}}

{{/*
The provider's expander, and behind it the user's. Empty if it is switched off, or
if the user's list has taken the one place for a gRPC expander.
*/}}
{{- define "hcloud-autoscaler.expanders" -}}
{{- $flag := regexFindAll "(^| )--expander[= ][^ ]+" (join " " .Values.autoscaler.extraArgs) -1 | last | default "--expander=least-waste" -}}
{{- $list := regexReplaceAll "^ ?--expander[= ]" $flag "" -}}
{{- if and .Values.expander.enabled (not (has "grpc" (splitList "," $list))) -}}
grpc,{{ $list }}
{{- end -}}
{{- end -}}
