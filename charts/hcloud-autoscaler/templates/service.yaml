apiVersion: v1
kind: Service
metadata:
  {{- include "hcloud-autoscaler.metadata" (dict "root" .) | nindent 2 }}
spec:
  selector:
    {{- include "hcloud-autoscaler.selectorLabels" . | nindent 4 }}
  # Numbers, because older control planes do not look a port's name up in sidecars.
  ports:
    - name: autoscaler
      port: 8085
      targetPort: 8085
    - name: provider
      port: 8087
      targetPort: 8087
