# Every key of format version 2. This file must open whole in every release, so never edit it.
$schema: cluster-config.schema.json
x-small: &small {minSize: 1, maxSize: 4}
imagesForArch: {amd64: ubuntu-24.04, arm64: debian-13}
defaultSubnetIPRange: 10.0.1.0/24
maxMonthlyCost: 1500
reserved: {cpu: 300m, memory: 600Mi, ephemeralStorage: 1Gi}
maxPods: 90
readyTimeout: 12
defaults:
  location: fsn1
  cloudInit: |
    #cloud-config
    runcmd:
      - /opt/join-my-cluster --taint dedicated=db:NoSchedule --taint slow:PreferNoSchedule
  serverLabels: {team: shop}
  replace: {maxSurge: 2}
nodeConfigs:
  web:
    maxSize: 10
    serverTypes: [cx23, cax21]
    locations: [fsn1, nbg1]
    cloudInitTemplate: "#!/bin/sh\njoin --labels @@labels@@\n"
    labels: {tier: web, version: 1.30}
    placementGroups: auto
    publicIPv6: off
    sshKeys: [ops, ci]
    keepPaidHour: no
    maxMonthlyCost: 49.50
    replace: {fromFallback: false, notReadyFor: 1h30m, outdated: true, maxAge: 720h}
    schedule:
      - {days: Mon-Fri, from: "07:00", to: "19:30", timeZone: Europe/Berlin, minSize: 3}
      - {days: [Sat, Sun], minSize: 1}
  db:
    <<: *small
    serverType: cx33
    fallbacks: [{serverType: cx43}, {location: hel1}]
    imagesForArch: {amd64: role=db}
    taints:
      - {key: dedicated, value: db, effect: NoSchedule, timeAdded: "2026-01-01T00:00:00Z"}
      - slow:PreferNoSchedule
    serverLabels: {backup: daily}
    subnetIPRange: 10.0.2.0/24
    placementGroup: db
    primaryIPs: use=db
    publicIPv4: yes
    firewalls: [db]
    reserved: {memory: 1Gi}
    MAXPODS: 30
    readyTimeout: "00:05:00"
    autoscalingOptions:
      scaleDownUtilizationThreshold: 30%
      scaleDownGpuUtilizationThreshold: 0.4
      scaleDownUnneededTime: 5 minutes
      scaleDownUnreadyTime: 90s
      maxNodeProvisionTime: 20m
    replace: {notReadyFor: never, maxAge: never}
