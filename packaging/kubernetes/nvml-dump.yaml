# Rendered from the chart by packaging/helm/render.sh.
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nodewell-nvml-dump
  namespace: "nodewell-system"
  labels:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: nvml-dump
    app.kubernetes.io/version: "0.2.0"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: nodewell
      app.kubernetes.io/instance: "nodewell"
      app.kubernetes.io/component: nvml-dump
  policyTypes: [Ingress, Egress]
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: nodewell-nvml-dump
  namespace: "nodewell-system"
  labels:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: nvml-dump
    app.kubernetes.io/version: "0.2.0"
spec:
  hard: {pods: 100k}
  scopeSelector:
    matchExpressions: [{scopeName: PriorityClass, operator: In, values: ["system-node-critical"]}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nodewell-nvml-dump
  namespace: "nodewell-system"
  labels:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: nvml-dump
    app.kubernetes.io/version: "0.2.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: nodewell
      app.kubernetes.io/instance: "nodewell"
      app.kubernetes.io/component: nvml-dump
  updateStrategy:
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nodewell
        app.kubernetes.io/instance: "nodewell"
        app.kubernetes.io/component: nvml-dump
        app.kubernetes.io/version: "0.2.0"
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      nodeSelector:
        nvidia.com/gpu.present: "true"
      tolerations: [{operator: Exists}]
      priorityClassName: "system-node-critical"
      runtimeClassName: "nvidia"
      # Each file is replaced whole, so it may be killed at any time.
      terminationGracePeriodSeconds: 1
      containers:
        - name: nvml-dump
          image: "nodewell-nvml-dump:0.2.0"
          imagePullPolicy: Never
          args: [--out=/host/run/nodewell/nvml, --every=1m]
          securityContext:
            # The kubelet makes its folder for root alone.
            runAsUser: 0
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
            runAsGroup: 0
            readOnlyRootFilesystem: true
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 1m
              memory: 32Mi
          volumeMounts:
            - {name: nvml, mountPath: /host/run/nodewell/nvml}
      volumes:
        - {name: nvml, hostPath: {path: /run/nodewell/nvml, type: DirectoryOrCreate}}
