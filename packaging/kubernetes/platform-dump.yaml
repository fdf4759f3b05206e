# Rendered from the chart by packaging/helm/render.sh.
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nodewell-platform-dump
  namespace: "nodewell-system"
  labels:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: platform-dump
    app.kubernetes.io/version: "0.2.0"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: nodewell
      app.kubernetes.io/instance: "nodewell"
      app.kubernetes.io/component: platform-dump
  policyTypes: [Ingress, Egress]
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: nodewell-platform-dump
  namespace: "nodewell-system"
  labels:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: platform-dump
    app.kubernetes.io/version: "0.2.0"
spec:
  hard: {pods: 100k}
  scopeSelector:
    matchExpressions: [{scopeName: PriorityClass, operator: In, values: ["system-node-critical"]}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nodewell-platform-dump
  namespace: "nodewell-system"
  labels:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: platform-dump
    app.kubernetes.io/version: "0.2.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: nodewell
      app.kubernetes.io/instance: "nodewell"
      app.kubernetes.io/component: platform-dump
  updateStrategy:
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nodewell
        app.kubernetes.io/instance: "nodewell"
        app.kubernetes.io/component: platform-dump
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
        - name: platform-dump
          image: "nodewell-agent:0.2.0"
          imagePullPolicy: Never
          args: [platform-dump, --root=/host, --every=5m]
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
            - {name: pstore, mountPath: /host/var/lib/systemd/pstore, readOnly: true}
            - {name: platform, mountPath: /host/run/nodewell/platform}
      volumes:
        - {name: sys, hostPath: {path: /sys, type: Directory}}
        - {name: dev, hostPath: {path: /dev, type: Directory}}
        - {name: pstore, hostPath: {path: /var/lib/systemd/pstore, type: DirectoryOrCreate}}
        - {name: platform, hostPath: {path: /run/nodewell/platform, type: DirectoryOrCreate}}
