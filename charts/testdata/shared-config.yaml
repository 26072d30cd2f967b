imagesForArch: {amd64: ubuntu-24.04, arm64: ubuntu-24.04}
defaults:
  firewalls: [nodes]
  sshKeys: [ops]
  cloudInitTemplate: "#!/bin/sh\njoin @@labels@@ @@taints@@"
