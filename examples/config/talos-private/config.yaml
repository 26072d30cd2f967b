# yaml-language-server: $schema=../../../docs/cluster-config.schema.json

# Label selectors: each scale-up takes the newest snapshot that matches.
imagesForArch:
  amd64: os=talos
  arm64: os=talos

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
    cloudInit: |
      version: v1alpha1
      machine:
        type: worker
        token: REPLACE_WITH_MACHINE_TOKEN
        ca:
          crt: REPLACE_WITH_MACHINE_CA
        nodeLabels:
          example.com/pool: workers
        kubelet:
          nodeIP:
            validSubnets:
              - 10.0.2.0/24
          extraConfig:
            registerWithTaints:
              - key: example.com/batch
                value: "true"
                effect: PreferNoSchedule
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
        secret: REPLACE_WITH_CLUSTER_SECRET
        token: REPLACE_WITH_BOOTSTRAP_TOKEN
        ca:
          crt: REPLACE_WITH_CLUSTER_CA
        controlPlane:
          endpoint: https://10.0.1.2:6443
        externalCloudProvider:
          enabled: true
