# yaml-language-server: $schema=../../../docs/cluster-config.schema.json

imagesForArch:
  amd64: ubuntu-24.04

defaults:
  cloudInit: |
    #cloud-config
    # A placeholder for the user data that joins your cluster.
    runcmd:
      - /opt/join-my-cluster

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
