# yaml-language-server: $schema=../../../docs/cluster-config.schema.json
#
# Needs Hetzner's cloud controller manager, with its defaults. The bootstrap token
# must not expire: kubeadm token create --ttl 0.

imagesForArch:
  amd64: ubuntu-24.04

reserved:
  cpu: 200m
  memory: 512Mi

defaults:
  cloudInitTemplate: |
    #cloud-config
    write_files:
      - path: /etc/kubernetes/join.yaml
        permissions: "0600"
        content: |
          apiVersion: kubeadm.k8s.io/v1beta4
          kind: JoinConfiguration
          discovery:
            bootstrapToken:
              apiServerEndpoint: k8s.example.com:6443
              token: "@@file:join-token@@"
              caCertHashes: ["sha256:REPLACE_WITH_CA_HASH"]
          nodeRegistration:
            taints: @@taintsJSON@@
            kubeletExtraArgs:
              - {name: cloud-provider, value: external}
              - {name: node-labels, value: "@@labels@@"}
              - {name: system-reserved, value: "@@reserved@@"}
              - {name: max-pods, value: "@@maxPods@@"}
      - path: /usr/local/sbin/join-cluster
        permissions: "0700"
        content: |
          #!/bin/sh
          set -eu
          repository=https://pkgs.k8s.io/core:/stable:/v1.36/deb
          curl -fsSL --retry 5 -o /etc/apt/keyrings/kubernetes.asc $repository/Release.key
          echo "deb [signed-by=/etc/apt/keyrings/kubernetes.asc] $repository/ /" > /etc/apt/sources.list.d/kubernetes.list
          apt-get update
          apt-get install -y containerd 'kubelet=1.36.1-*' 'kubeadm=1.36.1-*'
          apt-mark hold kubelet kubeadm
          mkdir -p /etc/containerd
          containerd config default | sed 's/SystemdCgroup = false/SystemdCgroup = true/' > /etc/containerd/config.toml
          systemctl restart containerd
          echo net.ipv4.ip_forward=1 > /etc/sysctl.d/kubernetes.conf
          sysctl --system
          kubeadm join --config /etc/kubernetes/join.yaml
    runcmd:
      - /usr/local/sbin/join-cluster

nodeConfigs:
  workers:
    maxSize: 10
    serverType: cx33
    location: fsn1
  ci:
    maxSize: 5
    serverType: cx43
    location: fsn1
    taints:
      - example.com/ci=true:NoSchedule
