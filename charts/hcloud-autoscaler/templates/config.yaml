{{- if and .Values.config .Values.existingConfig.secretName }}
{{- fail "config and existingConfig.secretName are both set: keep one" }}
{{- end }}
{{- if not .Values.existingConfig.secretName }}
{{- if not .Values.config }}
{{- fail "no pools are configured: set config.nodeConfigs, or existingConfig.secretName (see docs/install.md)" }}
{{- end -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "hcloud-autoscaler.metadata" (dict "root" . "suffix" "-config") | nindent 2 }}
data:
  {{- /* JSON in base64 keeps every byte of the user data and every digit of an id. */}}
  config.json: {{ mustToJson .Values.config | b64enc }}
{{- end }}
