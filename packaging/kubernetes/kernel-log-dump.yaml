# Rendered from the chart by packaging/helm/render.sh.
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nodewell-kernel-log-dump
  namespace: "nodewell-system"
  labels:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: kernel-log-dump
    app.kubernetes.io/version: "0.2.0"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: nodewell
      app.kubernetes.io/instance: "nodewell"
      app.kubernetes.io/component: kernel-log-dump
  policyTypes: [Ingress, Egress]
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: nodewell-kernel-log-dump
  namespace: "nodewell-system"
  labels:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: kernel-log-dump
    app.kubernetes.io/version: "0.2.0"
spec:
  hard: {pods: 100k}
  scopeSelector:
    matchExpressions: [{scopeName: PriorityClass, operator: In, values: ["system-node-critical"]}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nodewell-kernel-log-dump
  namespace: "nodewell-system"
  labels:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: kernel-log-dump
    app.kubernetes.io/version: "0.2.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: nodewell
      app.kubernetes.io/instance: "nodewell"
      app.kubernetes.io/component: kernel-log-dump
  updateStrategy:
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nodewell
        app.kubernetes.io/instance: "nodewell"
        app.kubernetes.io/component: kernel-log-dump
        app.kubernetes.io/version: "0.2.0"
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations: [{operator: Exists}]
      priorityClassName: "system-node-critical"
      # Each file is replaced whole, so it may be killed at any time.
      terminationGracePeriodSeconds: 1
      containers:
        - name: kernel-log-dump
          image: "nodewell-agent:0.2.0"
          imagePullPolicy: Never
          args: [kernel-log-dump, --root=/host, --every=1m]
          securityContext:
            privileged: true
            runAsUser: 0
            runAsGroup: 0
            readOnlyRootFilesystem: true
          resources:
            limits:
              memory: 64Mi
            requests:
              cpu: 1m
              memory: 8Mi
          volumeMounts:
            - {name: proc, mountPath: /host/proc, readOnly: true}
            - {name: dev, mountPath: /host/dev, readOnly: true}
            - {name: kernel-log, mountPath: /host/run/nodewell/kernel-log}
      volumes:
        - {name: proc, hostPath: {path: /proc, type: Directory}}
        - {name: dev, hostPath: {path: /dev, type: Directory}}
        - {name: kernel-log, hostPath: {path: /run/nodewell/kernel-log, type: DirectoryOrCreate}}
