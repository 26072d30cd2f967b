{{- if .Values.serviceMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "hcloud-autoscaler.metadata" (dict "root" . "labels" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "hcloud-autoscaler.selectorLabels" . | nindent 6 }}
  endpoints:
    {{- range list "autoscaler" "provider" }}
    - port: {{ . }}
      path: /metrics
      interval: {{ toJson $.Values.serviceMonitor.interval }}
    {{- end }}
{{- end }}
