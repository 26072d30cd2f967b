# Rendered from the chart by `go generate ./charts`. Edit a copy.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "hcloud-autoscaler"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: hcloud-autoscaler
    app.kubernetes.io/name: hcloud-autoscaler
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "hcloud-autoscaler"
  labels:
    app.kubernetes.io/instance: hcloud-autoscaler
    app.kubernetes.io/name: hcloud-autoscaler
rules:
  # The autoscaler and the provider both taint Nodes and evict pods.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  # Before it moves a pod, the provider checks that the pod's volumes can follow.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [get]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes]
    verbs: [get]
  # The rest feeds the autoscaler's simulations. It does not start its loop
  # until it has listed every one of them.
  - apiGroups: [""]
    resources: [namespaces, persistentvolumeclaims, persistentvolumes, replicationcontrollers, services]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceclaims, resourceslices]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "hcloud-autoscaler"
  labels:
    app.kubernetes.io/instance: hcloud-autoscaler
    app.kubernetes.io/name: hcloud-autoscaler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "hcloud-autoscaler"
subjects:
  - kind: ServiceAccount
    name: "hcloud-autoscaler"
    namespace: "kube-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "hcloud-autoscaler"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: hcloud-autoscaler
    app.kubernetes.io/name: hcloud-autoscaler
rules:
  # RBAC cannot limit a create to a name.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [get, update, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [cluster-autoscaler]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "hcloud-autoscaler"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: hcloud-autoscaler
    app.kubernetes.io/name: hcloud-autoscaler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "hcloud-autoscaler"
subjects:
  - kind: ServiceAccount
    name: "hcloud-autoscaler"
    namespace: "kube-system"
