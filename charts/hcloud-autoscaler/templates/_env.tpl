{{/* The provider's variables. */}}
{{- define "hcloud-autoscaler.env" -}}
{{- $h := .Values.hetzner -}}
{{- $vars := dict
  "HCLOUD_TOKEN_FILE" "/etc/hcloud-autoscaler/token/token"
  "HCLOUD_CLUSTER_CONFIG_FILE" "/etc/hcloud-autoscaler/config/config"
  "HCLOUD_NETWORK" $h.network
  "HCLOUD_FIREWALL" $h.firewall
  "HCLOUD_SSH_KEY" $h.sshKey
  "HCLOUD_ALLOW_MISSING" $h.allowMissing
  "HCLOUD_PUBLIC_IPV4" $h.publicIPv4
  "HCLOUD_PUBLIC_IPV6" $h.publicIPv6
  "HCLOUD_CLUSTER_NAME" $h.clusterName
  "HCLOUD_SCALE_UP_MODE" $h.scaleUpMode
  "HCLOUD_SERVER_CREATION_TIMEOUT" $h.serverCreationTimeoutMinutes
  "HCLOUD_REQUEST_RESERVE" $h.requestReservePercent
  "HCLOUD_INSTANCES_ZONE_LABEL_ENABLED" $h.zoneLabel
  "HCLOUD_ENDPOINT" $h.endpoint
  "POD_NAMESPACE" .Release.Namespace
-}}
{{- range .Values.provider.extraEnv }}
{{- if include "hcloud-autoscaler.text" (get $vars .name) }}
{{- fail (printf "provider.extraEnv sets %s, which the chart sets too: use the chart's own value for it (see values.yaml)" .name) }}
{{- end }}
{{- end }}
{{- range $name, $value := $vars }}
{{- with include "hcloud-autoscaler.text" $value }}
- name: {{ $name }}
  {{- /* Doubling the dollar signs keeps the kubelet from expanding $(NAME). */}}
  value: {{ replace "$" "$$" . | toJson }}
{{- end }}
{{- end }}
{{- with .Values.provider.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end -}}
