# The pools, for all three ways in. A change needs no restart.
# It is a Secret because the user data holds the token for joining the cluster.
apiVersion: v1
kind: Secret
metadata:
  name: hcloud-autoscaler-config
  namespace: kube-system
stringData:
  config.yaml: |
    imagesForArch:
      amd64: ubuntu-24.04
      arm64: ubuntu-24.04
    nodeConfigs:
      workers:
        minSize: 0
        maxSize: 10
        serverType: cpx32
        location: fsn1
        firewalls: [nodes]
        sshKeys: [ops]
        # Replace the address and the token, or use your own distribution's join.
        cloudInitTemplate: |
          #cloud-config
          runcmd:
            - curl -sfL https://get.k3s.io | INSTALL_K3S_VERSION=v1.36.1+k3s1 K3S_URL=https://k3s.example.com:6443 K3S_TOKEN=replace-me sh -s - --kubelet-arg=cloud-provider=external --node-label=@@labels@@
