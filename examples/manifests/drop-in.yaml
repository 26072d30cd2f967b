# The drop-in image: one container, in which the provider starts the stock autoscaler.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hcloud-autoscaler
  namespace: kube-system
  labels: &labels
    app.kubernetes.io/instance: hcloud-autoscaler
    app.kubernetes.io/name: hcloud-autoscaler
spec:
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      serviceAccountName: hcloud-autoscaler
      enableServiceLinks: false
      priorityClassName: system-cluster-critical
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
        - {key: CriticalAddonsOnly, operator: Exists}
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions:
                  - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: cluster-autoscaler
          image: registry.example.com/hcloud-autoscaler:v1.36.1-hcloud
          command: [./cluster-autoscaler]
          args:
            - --cloud-provider=hetzner
            - --enforce-node-group-min-size=true
            - --scan-interval=2s
          env:
            - {name: HCLOUD_TOKEN_FILE, value: /etc/hcloud-autoscaler/token/token}
            - {name: HCLOUD_CLUSTER_CONFIG_FILE, value: /etc/hcloud-autoscaler/config/config.yaml}
            # Without this, all metrics are on port 8085, and /status only on loopback.
            - {name: HCLOUD_AUTOSCALER_HTTP_LISTEN, value: ":8087"}
          ports:
            - {name: autoscaler, containerPort: 8085}
            - {name: provider, containerPort: 8087}
          livenessProbe:
            httpGet: {path: /health-check, port: 8085}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 176Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: token, mountPath: /etc/hcloud-autoscaler/token, readOnly: true}
            - {name: config, mountPath: /etc/hcloud-autoscaler/config, readOnly: true}
      volumes:
        - name: token
          secret:
            secretName: hcloud
            items: [{key: token, path: token}]
        - name: config
          secret:
            secretName: hcloud-autoscaler-config
