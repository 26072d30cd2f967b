# Switches on every template of the chart.
image:
  repository: registry.example.com:5000/hcloud-autoscaler
  tag: 20260101
imagePullSecrets:
  - name: registry
token:
  secretName: hetzner
  key: api-token
config:
  imagesForArch:
    amd64: 100000000
  nodeConfigs:
    workers:
      maxSize: 3
      serverType: cx33
      location: fsn1
      cloudInit: |
        #cloud-config
hetzner:
  network: 4000000
  clusterName: shop
  scaleUpMode: blocking
  serverCreationTimeoutMinutes: 15
provider:
  extraArgs: [-v=2]
  extraEnv:
    - name: HCLOUD_SSH_KEY
      valueFrom:
        secretKeyRef: {name: hetzner, key: ssh-key}
autoscaler:
  extraArgs: ["--expander=priority,least-waste"]
replicaCount: 2
rbac:
  extraRules:
    - apiGroups: [autoscaling.x-k8s.io]
      resources: [provisioningrequests]
      verbs: [list, watch]
serviceMonitor:
  enabled: true
  labels: {release: prometheus}
prometheusRule:
  enabled: true
  labels: {release: prometheus}
dashboard:
  enabled: true
podLabels:
  build: 100000000
  app.kubernetes.io/name: other
podAnnotations:
  prometheus.io/scrape: true
nodeSelector:
  node-role.kubernetes.io/control-plane: ""
