apiVersion: v2
name: hcloud-autoscaler
description: The Kubernetes cluster-autoscaler with a provider for Hetzner Cloud as its sidecar
type: application
# A release sets both versions from its tag.
version: 0.0.0-dev
appVersion: dev
# Native sidecars are on by default from 1.29.
kubeVersion: ">=1.29.0-0"
keywords:
  - cluster-autoscaler
  - hetzner
