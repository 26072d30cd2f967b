# Chart values for an RKE2 cluster. README.md beside this file says where each marked value comes from.

image:
  repository: REPLACE_WITH_IMAGE_REPOSITORY
  tag: "REPLACE_WITH_IMAGE_TAG"

hetzner:
  network: "REPLACE_WITH_NETWORK"
  firewall: "REPLACE_WITH_FIREWALL"
  sshKey: "REPLACE_WITH_SSH_KEY"

userDataSecret: node-secrets

config:
  imagesForArch:
    amd64: ubuntu-24.04
    arm64: ubuntu-24.04

  # The user data passes this on to the kubelet.
  reserved:
    cpu: 200m
    memory: 512Mi

  nodeConfigs:
    workers:
      maxSize: 10
      serverTypes: [cx33, cpx32]
    # The taint keeps pods whose images are built only for x86 off these nodes.
    arm:
      maxSize: 5
      serverType: cax21
      taints:
        - example.com/arch=arm64:NoSchedule

  defaults:
    location: REPLACE_WITH_LOCATION
    cloudInitTemplate: |
      #cloud-config
      write_files:
        - path: /etc/rancher/rke2/config.yaml
          permissions: "0600"
          content: |
            server: https://REPLACE_WITH_CONTROL_PLANE:9345
            token: "@@file:/secrets/join-token@@"
            cloud-provider-name: external
            node-label: @@labelsList@@
            node-taint: @@taintsList@@
            kubelet-arg:
              - system-reserved=@@reserved@@
              - max-pods=@@maxPods@@
        - path: /usr/local/sbin/join-cluster
          permissions: "0700"
          content: |
            #!/bin/sh
            set -eu
            # The private interface can come up after cloud-init has started, and its name depends on the server type.
            for _ in $(seq 60); do
              found=$(ip -4 -o addr show to REPLACE_WITH_NETWORK_RANGE)
              [ -n "$found" ] && break
              sleep 2
            done
            : "${found:?the server has no address in the private network}"
            address=$(echo "$found" | awk -F '[ /]+' '{print $4; exit}')
            echo "node-ip: $address" >> /etc/rancher/rke2/config.yaml

            curl -fsSL --retry 5 -o /run/install-rke2 https://get.rke2.io
            INSTALL_RKE2_TYPE=agent INSTALL_RKE2_VERSION=REPLACE_WITH_RKE2_VERSION sh /run/install-rke2
            systemctl enable --now rke2-agent.service
      runcmd:
        - /usr/local/sbin/join-cluster
