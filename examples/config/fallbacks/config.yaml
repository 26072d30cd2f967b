# yaml-language-server: $schema=../../../docs/cluster-config.schema.json

imagesForArch:
  amd64: ubuntu-24.04

defaults:
  cloudInit: |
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

nodeConfigs:
  # Ten servers at most, over all four offerings. `check` warns that a pod with
  # a volume in nbg1 or hel1 would wait while fsn1 has stock.
  web:
    maxSize: 10
    serverType: cx33
    location: fsn1
    fallbacks:
      - location: nbg1
      - location: hel1
      - serverType: cpx32 # in fsn1: the same cores and memory at a higher price

  # The remedy for such pods: a pool in their volume's location, which falls
  # back only to another type.
  data-hel1:
    maxSize: 3
    serverType: cx43
    location: hel1
    fallbacks:
      - serverType: cpx42
