# Chart values for a kubeadm cluster. README.md beside this file says where each marked value comes from.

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
        - path: /etc/kubernetes/join.yaml
          permissions: "0600"
          content: |
            apiVersion: kubeadm.k8s.io/v1beta4
            kind: JoinConfiguration
            discovery:
              bootstrapToken:
                apiServerEndpoint: REPLACE_WITH_CONTROL_PLANE:6443
                token: "@@file:/secrets/join-token@@"
                caCertHashes: ["sha256:REPLACE_WITH_CA_HASH"]
            nodeRegistration:
              taints: @@taintsJSON@@
              kubeletExtraArgs:
                - {name: cloud-provider, value: external}
                - {name: node-labels, value: "@@labels@@"}
                - {name: system-reserved, value: "@@reserved@@"}
                - {name: max-pods, value: "@@maxPods@@"}
        # Without br_netfilter, flannel fails: the node turns Ready but starts no pods.
        - path: /etc/modules-load.d/kubernetes.conf
          permissions: "0644"
          content: |
            overlay
            br_netfilter
        - path: /etc/sysctl.d/99-kubernetes.conf
          permissions: "0644"
          content: |
            net.ipv4.ip_forward = 1
            net.bridge.bridge-nf-call-iptables = 1
            net.bridge.bridge-nf-call-ip6tables = 1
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

            modprobe -a overlay br_netfilter
            sysctl -p /etc/sysctl.d/99-kubernetes.conf

            version=REPLACE_WITH_KUBERNETES_VERSION
            repository=https://pkgs.k8s.io/core:/stable:/${version%.*}/deb
            curl -fsSL --retry 5 -o /etc/apt/keyrings/kubernetes.asc "$repository/Release.key"
            echo "deb [signed-by=/etc/apt/keyrings/kubernetes.asc] $repository/ /" > /etc/apt/sources.list.d/kubernetes.list
            export DEBIAN_FRONTEND=noninteractive
            apt-get update
            apt-get install -y -o DPkg::Lock::Timeout=300 containerd "kubelet=${version#v}-*" "kubeadm=${version#v}-*"
            apt-mark hold kubelet kubeadm

            mkdir -p /etc/containerd
            containerd config default | sed 's/SystemdCgroup = false/SystemdCgroup = true/' > /etc/containerd/config.toml
            systemctl restart containerd

            echo "KUBELET_EXTRA_ARGS=--node-ip=$address" > /etc/default/kubelet
            kubeadm join --config /etc/kubernetes/join.yaml
      runcmd:
        - /usr/local/sbin/join-cluster
