apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "hcloud-autoscaler.metadata" (dict "root" . "suffix" "-grpc") | nindent 2 }}
data:
  grpc.yaml: |
    address: 127.0.0.1:8086
    grpc_timeout: {{ with include "hcloud-autoscaler.blockingMinutes" . }}{{ . }}m{{ else }}15s{{ end }}
