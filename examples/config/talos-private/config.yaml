# yaml-language-server: $schema=../../../docs/cluster-config.schema.json
#
# Needs Hetzner's cloud controller manager with networking.enabled=true, since the
# nodes have only private addresses. No firewall applies to such a server.

# Label selectors: each scale-up takes the newest snapshot that matches.
imagesForArch:
  amd64: os=talos,version=v1.12.0
  arm64: os=talos,version=v1.12.0

# A subnet of HCLOUD_NETWORK. With no public address, servers reach registries
# only if the network routes 0.0.0.0/0 to a NAT gateway of yours.
defaultSubnetIPRange: 10.0.2.0/24

nodeConfigs:
  workers:
    maxSize: 10
    serverType: cpx32
    location: hel1
    labels:
      example.com/pool: workers
    taints:
      - example.com/batch=true:PreferNoSchedule
    # A Talos machine config. Start from the worker.yaml of `talosctl gen config`,
    # which has the tokens and certificates.
    cloudInitTemplate: |
      version: v1alpha1
      machine:
        type: worker
        token: "@@file:machine-token@@"
        ca:
          crt: REPLACE_WITH_MACHINE_CA
        nodeLabels: @@labelsJSON@@
        kubelet:
          image: ghcr.io/siderolabs/kubelet:v1.36.1
          nodeIP:
            validSubnets:
              - 10.0.2.0/24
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
                  gateway: 10.0.0.1
      cluster:
        id: REPLACE_WITH_CLUSTER_ID
        secret: "@@file:cluster-secret@@"
        token: "@@file:join-token@@"
        ca:
          crt: REPLACE_WITH_CLUSTER_CA
        controlPlane:
          endpoint: https://10.0.1.2:6443
        externalCloudProvider:
          enabled: true
