# yaml-language-server: $schema=../../../docs/cluster-config.schema.json

imagesForArch:
  amd64: ubuntu-24.04

defaults:
  cloudInitTemplate: |
    #cloud-config
    write_files:
      - path: /etc/rancher/k3s/config.yaml
        permissions: "0600"
        content: |
          server: https://k3s.example.com:6443
          token: "@@file:join-token@@"
          node-label: @@labelsList@@
          kubelet-arg:
            - cloud-provider=external
    runcmd:
      - curl -fsSL --retry 5 https://get.k3s.io | INSTALL_K3S_VERSION=v1.36.1+k3s1 sh -s - agent

nodeConfigs:
  # Ten servers at most, over all four offerings. A later one is bought when the
  # earlier ones are sold out, or do not fit a pod.
  web:
    maxSize: 10
    serverType: cx33
    location: fsn1
    fallbacks:
      - location: nbg1
      - location: hel1
      - serverType: cpx32 # in fsn1: the same cores and memory at a higher price

  # Spread evenly, on the cheapest type for the pods that wait.
  data:
    maxSize: 6
    serverTypes: [cx33, cx43, cpx42]
    locations: [fsn1, nbg1, hel1]
