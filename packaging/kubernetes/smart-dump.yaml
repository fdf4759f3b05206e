# Rendered from the chart by packaging/helm/render.sh.
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nodewell-smart-dump
  namespace: "nodewell-system"
  labels:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: smart-dump
    app.kubernetes.io/version: "0.2.0"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: nodewell
      app.kubernetes.io/instance: "nodewell"
      app.kubernetes.io/component: smart-dump
  policyTypes: [Ingress, Egress]
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: nodewell-smart-dump
  namespace: "nodewell-system"
  labels:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: smart-dump
    app.kubernetes.io/version: "0.2.0"
spec:
  hard: {pods: 100k}
  scopeSelector:
    matchExpressions: [{scopeName: PriorityClass, operator: In, values: ["system-node-critical"]}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nodewell-smart-dump
  namespace: "nodewell-system"
  labels:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: smart-dump
    app.kubernetes.io/version: "0.2.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: nodewell
      app.kubernetes.io/instance: "nodewell"
      app.kubernetes.io/component: smart-dump
  updateStrategy:
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nodewell
        app.kubernetes.io/instance: "nodewell"
        app.kubernetes.io/component: smart-dump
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
        - name: smart-dump
          image: "nodewell-agent:0.2.0"
          imagePullPolicy: Never
          args: [smart-dump, --root=/host, --every=5m]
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
            - {name: sys, mountPath: /host/sys, readOnly: true}
            - {name: dev, mountPath: /host/dev, readOnly: true}
            - {name: smart, mountPath: /host/run/nodewell/smart}
      volumes:
        - {name: sys, hostPath: {path: /sys, type: Directory}}
        - {name: dev, hostPath: {path: /dev, type: Directory}}
        - {name: smart, hostPath: {path: /run/nodewell/smart, type: DirectoryOrCreate}}
