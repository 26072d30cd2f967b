# Rendered from the chart by `go generate ./charts`. Edit a copy.
apiVersion: v1
kind: ConfigMap
metadata:
  name: "hcloud-autoscaler-grpc"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: hcloud-autoscaler
    app.kubernetes.io/name: hcloud-autoscaler
data:
  grpc.yaml: |
    address: 127.0.0.1:8086
    grpc_timeout: 15s
---
apiVersion: v1
kind: Service
metadata:
  name: "hcloud-autoscaler"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: hcloud-autoscaler
    app.kubernetes.io/name: hcloud-autoscaler
spec:
  selector:
    app.kubernetes.io/name: hcloud-autoscaler
    app.kubernetes.io/instance: "hcloud-autoscaler"
  # Numbers, because older control planes do not look a port's name up in sidecars.
  ports:
    - name: autoscaler
      port: 8085
      targetPort: 8085
    - name: provider
      port: 8087
      targetPort: 8087
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "hcloud-autoscaler"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: hcloud-autoscaler
    app.kubernetes.io/name: hcloud-autoscaler
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: hcloud-autoscaler
      app.kubernetes.io/instance: "hcloud-autoscaler"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: hcloud-autoscaler
        app.kubernetes.io/name: hcloud-autoscaler
    spec:
      serviceAccountName: "hcloud-autoscaler"
      # A Service named "hcloud" would otherwise add HCLOUD_* variables.
      enableServiceLinks: false
      priorityClassName: "system-cluster-critical"
      dnsPolicy: "ClusterFirst"
      tolerations:
        - effect: NoSchedule
          key: node-role.kubernetes.io/control-plane
          operator: Exists
        - key: CriticalAddonsOnly
          operator: Exists
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - preference:
              matchExpressions:
              - key: node-role.kubernetes.io/control-plane
                operator: Exists
            weight: 100
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        # A native sidecar: the autoscaler starts once the startup probe has
        # passed, and has exited before the provider is told to stop.
        - name: provider
          restartPolicy: Always
          image: "registry.example.com/hcloud-autoscaler:dev"
          imagePullPolicy: IfNotPresent
          command:
            - hcloud-autoscaler
            - serve
          args:
            - --listen=127.0.0.1:8086
            - --http-listen=:8087
            - --expander-listen=127.0.0.1:8088
            - --expander-cert-dir=/run/expander
            # The autoscaler's flags that `serve --help` lists must be the same in both containers.
            - --scan-interval=2s
          env:
            - name: HCLOUD_CLUSTER_CONFIG_FILE
              value: "/etc/hcloud-autoscaler/config/config"
            - name: HCLOUD_INSTANCES_ZONE_LABEL_ENABLED
              value: "true"
            - name: HCLOUD_PUBLIC_IPV4
              value: "true"
            - name: HCLOUD_PUBLIC_IPV6
              value: "true"
            - name: HCLOUD_REQUEST_RESERVE
              value: "20"
            - name: HCLOUD_SCALE_UP_MODE
              value: "background"
            - name: HCLOUD_SERVER_CREATION_TIMEOUT
              value: "5"
            - name: HCLOUD_TOKEN_FILE
              value: "/etc/hcloud-autoscaler/token/token"
            - name: POD_NAMESPACE
              value: "kube-system"
          ports:
            - name: provider
              containerPort: 8087
          startupProbe:
            httpGet:
              path: /readyz
              port: 8087
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet:
              path: /readyz
              port: 8087
            timeoutSeconds: 5
          livenessProbe:
            httpGet:
              path: /healthz
              port: 8087
            timeoutSeconds: 5
          resources:
            limits:
              memory: 192Mi
            requests:
              cpu: 10m
              memory: 48Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          # Whole volumes, because the kubelet never updates a subPath mount.
          volumeMounts:
            - name: token
              mountPath: /etc/hcloud-autoscaler/token
              readOnly: true
            - name: config
              mountPath: /etc/hcloud-autoscaler/config
              readOnly: true
            - name: expander
              mountPath: /run/expander
      containers:
        - name: cluster-autoscaler
          image: "registry.k8s.io/autoscaling/cluster-autoscaler:v1.36.1"
          imagePullPolicy: IfNotPresent
          command:
            - ./cluster-autoscaler
          args:
            - --cloud-provider=externalgrpc
            - --cloud-config=/etc/cluster-autoscaler/grpc.yaml
            - --namespace=kube-system
            - --leader-elect=true
            - --enforce-node-group-min-size=true
            - --frequent-loops-enabled=true
            - --max-scale-down-parallelism=100
            - --kube-client-qps=50
            - --kube-client-burst=200
            - --force-delete-unregistered-nodes=true
            # With this on, one Node without a CSINode stops all scaling.
            - --enable-csi-node-aware-scheduling=false
            - --scan-interval=2s
            - "--expander=grpc,least-waste"
            - --grpc-expander-url=127.0.0.1:8088
            - --grpc-expander-cert=/run/expander/tls.crt
          ports:
            - name: autoscaler
              containerPort: 8085
          livenessProbe:
            httpGet:
              path: /health-check
              port: 8085
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - name: grpc
              mountPath: /etc/cluster-autoscaler
              readOnly: true
            - name: expander
              mountPath: /run/expander
              readOnly: true
      volumes:
        - name: expander
          emptyDir:
            medium: Memory
        - name: token
          secret:
            secretName: "hcloud"
            items:
              - key: "token"
                path: token
        - name: config
          secret:
            secretName: "hcloud-autoscaler-config"
            items:
              - key: "config.yaml"
                path: config
        - name: grpc
          configMap:
            name: "hcloud-autoscaler-grpc"
