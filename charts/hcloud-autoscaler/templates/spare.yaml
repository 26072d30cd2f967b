{{- $name := include "hcloud-autoscaler.fullname" . -}}
{{- $class := printf "%s-%s-spare" .Release.Namespace $name -}}
{{- if .Values.spareRoom }}
# Below any ordinary pod, and above -10, under which the autoscaler ignores a pod.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ quote $class }}
  labels:
    {{- include "hcloud-autoscaler.labels" (dict "root" .) | nindent 4 }}
value: -5
preemptionPolicy: Never
description: Placeholders that keep room free, and give way to any other pod.
{{- end }}
{{- range $pool, $spare := .Values.spareRoom }}
{{- $pools := $.Values.config.nodeConfigs | default dict }}
{{- if and $pools (not (hasKey $pools $pool)) (not $.Values.provider.extraArgs) }}
{{- fail (printf "spareRoom.%s names no pool of config.nodeConfigs" $pool) }}
{{- end }}
{{- $selector := dict "app.kubernetes.io/name" "hcloud-autoscaler-spare" "app.kubernetes.io/instance" $.Release.Name "hcloud/node-group" $pool }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ printf "%s-spare-%s" $name (regexReplaceAll "[^a-z0-9]" (lower $pool) "-") | quote }}
  namespace: {{ quote $.Release.Namespace }}
spec:
  replicas: {{ int $spare.replicas }}
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- toYaml $selector | nindent 8 }}
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
    spec:
      priorityClassName: {{ quote $class }}
      terminationGracePeriodSeconds: 0
      automountServiceAccountToken: false
      nodeSelector:
        {{- include "hcloud-autoscaler.textMap" ($spare.nodeSelector | default (dict "hcloud/node-group" $pool)) | nindent 8 }}
      {{- $entry := get $pools $pool | default dict }}
      {{- $tolerations := $spare.tolerations | default list }}
      {{- $taints := ternary $entry.taints ($.Values.config.defaults | default dict).taints (hasKey $entry "taints") | default list }}
      {{- /* A single taint may be given instead of a list, and one string may hold several taints. */}}
      {{- range ternary $taints (list $taints) (kindIs "slice" $taints) }}
      {{- if kindIs "string" . }}
      {{- range regexSplit "[,;\n]" . -1 }}
      {{- with regexFind "[[:alnum:]][^=: ]*" . }}
      {{- $tolerations = append $tolerations (dict "key" . "operator" "Exists") }}
      {{- end }}
      {{- end }}
      {{- else }}
      {{- $tolerations = append $tolerations (dict "key" .key "operator" "Exists") }}
      {{- end }}
      {{- end }}
      tolerations:
        {{- toYaml $tolerations | nindent 8 }}
      securityContext:
        {{- toYaml $.Values.podSecurityContext | nindent 8 }}
      containers:
        - name: pause
          image: {{ $spare.image | default "registry.k8s.io/pause:3.10" | toJson }}
          resources:
            requests:
              {{- include "hcloud-autoscaler.textMap" (pick $spare "cpu" "memory") | nindent 14 }}
          securityContext:
            {{- toYaml $.Values.securityContext | nindent 12 }}
{{- end }}
