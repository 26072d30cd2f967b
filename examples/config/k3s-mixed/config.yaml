# yaml-language-server: $schema=../../../docs/cluster-config.schema.json
#
# Needs Hetzner's cloud controller manager with networking.enabled=true. Without
# that it does not know the private address given to --node-ip, and the node
# never loses its start-up taint.

# An image name has a build for each architecture.
imagesForArch:
  amd64: ubuntu-24.04
  arm64: ubuntu-24.04

reserved:
  cpu: 200m
  memory: 512Mi

defaults:
  location: fsn1
  labels:
    example.com/autoscaled: "true"
  cloudInitTemplate: |
    #cloud-config
    write_files:
      - path: /etc/rancher/k3s/config.yaml
        permissions: "0600"
        content: |
          server: https://10.0.0.2:6443
          token: "@@file:join-token@@"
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
          # The private interface can come up after cloud-init has started.
          for _ in $(seq 60); do
            found=$(ip -4 -o addr show to 10.0.0.0/16)
            [ -n "$found" ] && break
            sleep 2
          done
          set -- $found
          curl -fsSL --retry 5 -o /run/install-k3s https://get.k3s.io
          INSTALL_K3S_VERSION=v1.36.1+k3s1 sh /run/install-k3s agent --flannel-iface "$2" --node-ip "${4%/*}"
    runcmd:
      - /usr/local/sbin/join-cluster

nodeConfigs:
  x86:
    maxSize: 10
    serverType: cx33
  # Pods choose with the node selector kubernetes.io/arch.
  arm:
    maxSize: 10
    serverType: cax21
    taints:
      - example.com/arch=arm64:NoSchedule
