# The provider's image. docs/install.md shows how to build and push it.
image:
  # Required, for example registry.example.com/hcloud-autoscaler.
  repository: ""
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# An existing Secret with a read-write API token. A new token needs no restart.
token:
  secretName: hcloud
  key: token

# The cluster config, as in docs/configuration.md. A change needs no restart.
config: {}
#  imagesForArch:
#    amd64: ubuntu-24.04
#  nodeConfigs:
#    workers:
#      minSize: 0
#      maxSize: 10
#      serverType: cpx32
#      location: fsn1
#      cloudInit: |
#        #cloud-config
#        ...

# An existing Secret with the cluster config, in place of `config`. It keeps
# the join token in the user data out of your values and Helm's release record.
existingConfig:
  secretName: ""
  key: config.yaml

# An existing Secret whose keys appear as files in /secrets, for
# @@file:/secrets/KEY@@ in cloudInitTemplate. A change needs no restart.
userDataSecret: ""

# Each of these sets the variable beside it. Empty leaves the variable unset.
hetzner:
  network: ""                      # HCLOUD_NETWORK
  firewall: ""                     # HCLOUD_FIREWALL
  sshKey: ""                       # HCLOUD_SSH_KEY
  allowMissing: ""                 # HCLOUD_ALLOW_MISSING
  publicIPv4: true                 # HCLOUD_PUBLIC_IPV4
  publicIPv6: true                 # HCLOUD_PUBLIC_IPV6
  clusterName: ""                  # HCLOUD_CLUSTER_NAME
  scaleUpMode: background          # HCLOUD_SCALE_UP_MODE
  serverCreationTimeoutMinutes: 5  # HCLOUD_SERVER_CREATION_TIMEOUT
  requestReservePercent: 20        # HCLOUD_REQUEST_RESERVE
  zoneLabel: true                  # HCLOUD_INSTANCES_ZONE_LABEL_ENABLED
  endpoint: ""                     # HCLOUD_ENDPOINT

provider:
  # Flags for `hcloud-autoscaler serve`, such as -v=2 or --nodes=….
  extraArgs: []
  # Variables in the form of a container's `env`.
  extraEnv: []
  resources:
    requests:
      cpu: 10m
      memory: 48Mi
    limits:
      memory: 128Mi

autoscaler:
  # The stock image.
  image:
    repository: registry.k8s.io/autoscaling/cluster-autoscaler
    # Empty means the release of your cluster's minor version, up to 1.36; see docs/install.md.
    tag: ""
    pullPolicy: IfNotPresent
  # Flags of the same names. Empty keeps the stock value. The short scan interval
  # orders a pending pod's server about 8 s sooner; docs/install.md has its cost.
  scanInterval: 2s
  scaleDownUnneededTime: ""
  scaleDownDelayAfterAdd: ""
  # Flags for cluster-autoscaler, such as --expander=price. They come last, so
  # they override the chart's own. The provider gets those that bind it too, such
  # as --scale-down-enabled and the eviction rules.
  extraArgs: []
  # There is no limit, because its memory grows with the cluster's pods.
  resources:
    requests:
      cpu: 50m
      memory: 128Mi

# Lets the provider choose among the types and locations of each pool, before the
# autoscaler's own expander chooses among pools.
expander:
  enabled: true

# Placeholder pods that keep room free in a pool, and give way to any other pod.
# They select the Node label hcloud/node-group, unless nodeSelector says otherwise.
spareRoom: {}
#  workers: {replicas: 2, cpu: 1500m, memory: 2Gi}

# The replicas elect a leader. A standby sends no request to Hetzner.
replicaCount: 1

serviceAccount:
  # If false, `name` must exist already.
  create: true
  # Empty means the release's full name.
  name: ""
rbac:
  create: true
  # Cluster-wide rules for optional features, such as ProvisioningRequests.
  extraRules: []

# The first two need the Prometheus operator. `labels` are what it selects by.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

fullnameOverride: ""
podLabels: {}
podAnnotations: {}
priorityClassName: system-cluster-critical
dnsPolicy: ClusterFirst
nodeSelector: {}
tolerations:
  - key: node-role.kubernetes.io/control-plane
    operator: Exists
    effect: NoSchedule
  - key: CriticalAddonsOnly
    operator: Exists
# On the control plane, the autoscaler keeps no worker from being removed.
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        preference:
          matchExpressions:
            - key: node-role.kubernetes.io/control-plane
              operator: Exists
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
# For both containers.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
