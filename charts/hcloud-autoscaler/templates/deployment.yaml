{{- $name := include "hcloud-autoscaler.fullname" . -}}
{{- $repository := required "image.repository is required: no image is published yet, so build one and push it to your own registry (see docs/install.md)" .Values.image.repository -}}
{{- $expanders := include "hcloud-autoscaler.expanders" . -}}
{{- $autoscalerArgs := include "hcloud-autoscaler.autoscalerArgs" . | fromJsonArray -}}
{{- range include "hcloud-autoscaler.sharedArgs" .Values.provider.extraArgs | fromJsonArray -}}
{{- fail (printf "provider.extraArgs has %s, on which both containers must agree: move it to autoscaler.extraArgs" .) -}}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "hcloud-autoscaler.metadata" (dict "root" .) | nindent 2 }}
spec:
  replicas: {{ int .Values.replicaCount }}
  selector:
    matchLabels:
      {{- include "hcloud-autoscaler.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "hcloud-autoscaler.labels" (dict "root" . "labels" .Values.podLabels) | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- include "hcloud-autoscaler.textMap" . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "hcloud-autoscaler.serviceAccountName" . | toJson }}
      # A Service named "hcloud" would otherwise add HCLOUD_* variables.
      enableServiceLinks: false
      {{- range $key := list "priorityClassName" "dnsPolicy" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- range $key := list "imagePullSecrets" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{ $key }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector:
        {{- include "hcloud-autoscaler.textMap" . | nindent 8 }}
      {{- end }}
      {{- if gt (int .Values.replicaCount) 1 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "hcloud-autoscaler.selectorLabels" . | nindent 14 }}
      {{- end }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      initContainers:
        # A native sidecar: the autoscaler starts once the startup probe has
        # passed, and has exited before the provider is told to stop.
        - name: provider
          restartPolicy: Always
          image: {{ include "hcloud-autoscaler.image" (dict "repository" $repository "tag" (.Values.image.tag | default .Chart.AppVersion)) }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command:
            - hcloud-autoscaler
            - serve
          args:
            - --listen=127.0.0.1:8086
            - --http-listen=:8087
            {{- if $expanders }}
            - --expander-listen=127.0.0.1:8088
            - --expander-cert-dir=/run/expander
            {{- end }}
            {{- range .Values.provider.extraArgs }}
            - {{ toJson . }}
            {{- end }}
            # The autoscaler's flags that `serve --help` lists must be the same in both containers.
            {{- with include "hcloud-autoscaler.sharedArgs" $autoscalerArgs | fromJsonArray }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          env:
            {{- include "hcloud-autoscaler.env" . | trim | nindent 12 }}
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
            {{- toYaml .Values.provider.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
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
            {{- if .Values.userDataSecret }}
            - name: secrets
              mountPath: /secrets
              readOnly: true
            {{- end }}
      containers:
        - name: cluster-autoscaler
          image: {{ include "hcloud-autoscaler.image" (dict "repository" .Values.autoscaler.image.repository "tag" (include "hcloud-autoscaler.autoscalerTag" .)) }}
          imagePullPolicy: {{ .Values.autoscaler.image.pullPolicy }}
          command:
            - ./cluster-autoscaler
          args:
            - --cloud-provider=externalgrpc
            - --cloud-config=/etc/cluster-autoscaler/grpc.yaml
            - --namespace={{ .Release.Namespace }}
            - --leader-elect=true
            - --enforce-node-group-min-size=true
            - --frequent-loops-enabled=true
            - --max-scale-down-parallelism=100
            {{- /* At the stock 5 requests a second, it takes 20 s to taint that many nodes. */}}
            - --kube-client-qps=50
            - --kube-client-burst=200
            {{- /* An unknown flag is fatal, and this one came with 1.32. */}}
            {{- if ge (include "hcloud-autoscaler.autoscalerMinor" . | int) 32 }}
            - --force-delete-unregistered-nodes=true
            {{- end }}
            {{- /* This one came with 1.35, and is on from 1.37. */}}
            {{- if ge (include "hcloud-autoscaler.autoscalerMinor" . | int) 35 }}
            # With this on, one Node without a CSINode stops all scaling.
            - --enable-csi-node-aware-scheduling=false
            {{- end }}
            {{- with include "hcloud-autoscaler.blockingMinutes" . }}
            # The liveness probe must outlast a blocking scale-up.
            - --max-inactivity={{ add . 10 }}m
            - --max-failing-time={{ add . 15 }}m
            {{- end }}
            {{- range $autoscalerArgs }}
            {{- if regexMatch "^--nodes(=|$)" . }}
            {{- fail "autoscaler.extraArgs has --nodes, which never reaches the provider: move it to provider.extraArgs" }}
            {{- end }}
            {{- list . | toYaml | nindent 12 }}
            {{- end }}
            {{- with $expanders }}
            - {{ print "--expander=" . | toJson }}
            - --grpc-expander-url=127.0.0.1:8088
            - --grpc-expander-cert=/run/expander/tls.crt
            {{- end }}
          ports:
            - name: autoscaler
              containerPort: 8085
          livenessProbe:
            httpGet:
              path: /health-check
              port: 8085
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.autoscaler.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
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
        {{- with .Values.userDataSecret }}
        - name: secrets
          secret:
            secretName: {{ toJson . }}
        {{- end }}
        - name: token
          secret:
            secretName: {{ toJson .Values.token.secretName }}
            items:
              - key: {{ toJson .Values.token.key }}
                path: token
        - name: config
          secret:
            secretName: {{ .Values.existingConfig.secretName | default (print $name "-config") | toJson }}
            items:
              - key: {{ ternary "config.json" .Values.existingConfig.key (empty .Values.existingConfig.secretName) | toJson }}
                path: config
        - name: grpc
          configMap:
            name: {{ print $name "-grpc" | quote }}
