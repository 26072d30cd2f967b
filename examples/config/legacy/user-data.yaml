#cloud-config
write_files:
  - path: /etc/rancher/k3s/config.yaml
    permissions: "0600"
    content: |
      server: https://k3s.example.com:6443
      token: REPLACE_WITH_K3S_TOKEN
      kubelet-arg:
        - cloud-provider=external
runcmd:
  - curl -fsSL --retry 5 https://get.k3s.io | INSTALL_K3S_CHANNEL=v1.36 sh -s - agent
