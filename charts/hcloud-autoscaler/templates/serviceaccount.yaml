{{- if .Values.serviceAccount.create -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "hcloud-autoscaler.serviceAccountName" . | toJson }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "hcloud-autoscaler.labels" (dict "root" .) | nindent 4 }}
{{- end }}
