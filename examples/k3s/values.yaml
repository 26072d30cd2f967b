# Chart values for a k3s cluster. README.md beside this file says where each marked value comes from.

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
        - path: /etc/rancher/k3s/config.yaml
          permissions: "0600"
          content: |
            server: https://REPLACE_WITH_CONTROL_PLANE:6443
            token: "@@file:/secrets/join-token@@"
            node-label: @@labelsList@@
            node-taint: @@taintsList@@
            kubelet-arg:
              - cloud-provider=external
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
            interface=$(echo "$found" | awk '{print $2; exit}')

            curl -fsSL --retry 5 -o /run/install-k3s https://get.k3s.io
            INSTALL_K3S_VERSION=REPLACE_WITH_K3S_VERSION sh /run/install-k3s agent --node-ip "$address" --flannel-iface "$interface"
      runcmd:
        - /usr/local/sbin/join-cluster
