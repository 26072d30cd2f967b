# The provider's image. docs/install.md shows how to build and push it.
image:
  # Required, for example registry.example.com/hcloud-autoscaler.
  repository: ""
  # If empty, the chart's appVersion is used.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# An existing Secret that holds a Hetzner Cloud API token with read and write access.
# A new token in the Secret applies without a restart.
token:
  secretName: hcloud
  key: token

# The cluster config, which describes your pools; see docs/configuration.md.
# A change applies without a restart.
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

# An existing Secret that holds the cluster config, to use in place of `config`. This keeps
# the user data, and any join token in it, out of your values and Helm's release record.
existingConfig:
  secretName: ""
  key: config.yaml

# The name of an existing Secret for the secrets in your user data. Its keys are mounted as
# files, so that cloudInitTemplate can insert one with @@file:/secrets/KEY@@.
# A change to the Secret applies without a restart.
userDataSecret: ""

# Each key sets the variable in its comment, which docs/reference.md explains.
# An empty value leaves the variable unset.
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
  # More flags for `hcloud-autoscaler serve`, such as -v=2 or --nodes=….
  extraArgs: []
  # More variables for the provider, in the form of a container's `env`.
  extraEnv: []
  resources:
    requests:
      cpu: 10m
      memory: 48Mi
    limits:
      memory: 192Mi

autoscaler:
  # The unmodified cluster-autoscaler image.
  image:
    repository: registry.k8s.io/autoscaling/cluster-autoscaler
    # If empty, the chart picks the release for your cluster's minor version, up to 1.36.
    # See docs/install.md.
    tag: ""
    pullPolicy: IfNotPresent
  # These set the autoscaler's flags of the same names. An empty value keeps the autoscaler's
  # default. Scanning every 2s instead of every 10s orders a pending pod's server about 8s
  # sooner, but writes to the Kubernetes API more often; see docs/install.md.
  scanInterval: 2s
  scaleDownUnneededTime: ""
  scaleDownDelayAfterAdd: ""
  # More flags for cluster-autoscaler, such as --expander=price. They override the chart's own.
  # The provider removes nodes too, so the chart also passes it the flags that it must obey,
  # such as --scale-down-enabled and --skip-nodes-with-local-storage.
  extraArgs: []
  # There is no memory limit, because the autoscaler needs more as the cluster gets more pods.
  resources:
    requests:
      cpu: 50m
      memory: 128Mi

# Lets the provider choose the server type and location within each pool.
# The autoscaler's own expander then chooses between the pools.
expander:
  enabled: true

# Runs low-priority placeholder pods in a pool, so that new pods can take their room and start
# without waiting for a server. The placeholders select the Node label hcloud/node-group, which
# your user data has to set. To select other labels, add a nodeSelector.
spareRoom: {}
#  workers: {replicas: 2, cpu: 1500m, memory: 2Gi}

# With more than one replica, one is elected leader. The others send no requests to Hetzner.
replicaCount: 1

serviceAccount:
  # If false, set `name` to an existing service account.
  create: true
  # If empty, the release's full name is used.
  name: ""
rbac:
  create: true
  # More rules for the ClusterRole, for optional features such as ProvisioningRequests.
  extraRules: []

# serviceMonitor and prometheusRule need the Prometheus operator.
# Set `labels` to those by which your Prometheus selects such objects.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
# Creates a ConfigMap with a dashboard, which Grafana's sidecar finds by these labels.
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
# The pod prefers the control plane, so that it does not keep a worker from being removed.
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
# Applies to both the provider's and the autoscaler's container.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
