# Chart values for a Talos cluster whose workers have no public address. README.md beside this file says where each marked value comes from.

image:
  repository: REPLACE_WITH_IMAGE_REPOSITORY
  tag: "REPLACE_WITH_IMAGE_TAG"

hetzner:
  network: "REPLACE_WITH_NETWORK"
  sshKey: "REPLACE_WITH_SSH_KEY"
  publicIPv4: false
  publicIPv6: false

userDataSecret: node-secrets

config:
  # A label selector. Each new server gets the newest snapshot that matches.
  imagesForArch:
    amd64: REPLACE_WITH_SNAPSHOT_SELECTOR

  defaultSubnetIPRange: REPLACE_WITH_SUBNET_RANGE

  # What Talos reserves on a worker by itself. If you set systemReserved or
  # kubeReserved in the machine config below, put their sum here.
  reserved:
    cpu: 50m
    memory: 384Mi
    ephemeralStorage: 256Mi

  nodeConfigs:
    workers:
      maxSize: 10
      serverTypes: [cx33, cpx32]
    batch:
      maxSize: 5
      serverType: cx43
      taints:
        - example.com/batch=true:NoSchedule

  defaults:
    location: REPLACE_WITH_LOCATION
    cloudInitTemplate: |
      version: v1alpha1
      machine:
        type: worker
        token: "@@file:/secrets/machine-token@@"
        ca:
          crt: "@@file:/secrets/machine-ca@@"
        nodeLabels: @@labelsJSON@@
        kubelet:
          image: ghcr.io/siderolabs/kubelet:REPLACE_WITH_KUBERNETES_VERSION
          defaultRuntimeSeccompProfileEnabled: true
          disableManifestsDirectory: true
          nodeIP:
            validSubnets:
              - REPLACE_WITH_SUBNET_RANGE
          extraConfig:
            registerWithTaints: @@taintsJSON@@
            maxPods: @@maxPods@@
        network:
          interfaces:
            - deviceSelector:
                physical: true
              dhcp: true
              routes:
                - network: 0.0.0.0/0
                  gateway: REPLACE_WITH_GATEWAY
        features:
          diskQuotaSupport: true
          # The cluster's kube-proxy and CNI reach the API server through this port on each node.
          kubePrism:
            enabled: true
            port: 7445
          hostDNS:
            enabled: true
            forwardKubeDNSToHost: true
      cluster:
        id: "@@file:/secrets/cluster-id@@"
        secret: "@@file:/secrets/cluster-secret@@"
        token: "@@file:/secrets/join-token@@"
        ca:
          crt: "@@file:/secrets/cluster-ca@@"
        controlPlane:
          endpoint: https://REPLACE_WITH_CONTROL_PLANE:6443
        # Talos's defaults. Change them if your worker.yaml has other values.
        network:
          dnsDomain: cluster.local
          podSubnets: [10.244.0.0/16]
          serviceSubnets: [10.96.0.0/12]
        discovery:
          enabled: true
          registries:
            kubernetes:
              disabled: true
        externalCloudProvider:
          enabled: true
