# Rendered from the chart by packaging/helm/render.sh.
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: nodewell-agent
  namespace: "nodewell-system"
  labels:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: agent
    app.kubernetes.io/version: "0.2.0"
spec:
  hard: {pods: 100k}
  scopeSelector:
    matchExpressions: [{scopeName: PriorityClass, operator: In, values: ["system-node-critical"]}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nodewell-agent
  namespace: "nodewell-system"
  labels:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: agent
    app.kubernetes.io/version: "0.2.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: nodewell
      app.kubernetes.io/instance: "nodewell"
      app.kubernetes.io/component: agent
  updateStrategy:
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nodewell
        app.kubernetes.io/instance: "nodewell"
        app.kubernetes.io/component: agent
        app.kubernetes.io/version: "0.2.0"
    spec:
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations: [{operator: Exists}]
      priorityClassName: "system-node-critical"
      containers:
        - name: agent
          image: "nodewell-agent:0.2.0"
          imagePullPolicy: Never
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args: [run]
          env:
            - name: NODEWELL_AGENT_SERVER
              value: "nodewell.nodewell-system.svc:7701"
            - name: NODEWELL_AGENT_NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - {name: NODEWELL_AGENT_ROOT, value: /host}
            - {name: NODEWELL_AGENT_STATE_DIR, value: /host/.nodewell-agent}
            - {name: NODEWELL_AGENT_TOKEN_FILE, value: /etc/nodewell/join/token}
            - {name: NODEWELL_AGENT_INTERVAL, value: "10s"}
            - {name: NODEWELL_AGENT_EPHEMERAL, value: "false"}
          resources:
            limits:
              memory: 128Mi
            requests:
              cpu: 10m
              memory: 24Mi
          # Ready means connected, so a rollout with a wrong address or token stops early.
          readinessProbe:
            exec: {command: [nodewell-agent, status]}
            periodSeconds: 15
            timeoutSeconds: 15
          livenessProbe:
            exec: {command: [nodewell-agent, status, --alive]}
            periodSeconds: 60
            timeoutSeconds: 15
          volumeMounts:
            # Under the root, so that it also shows the space of the kubelet's filesystem.
            - {name: state, mountPath: /host/.nodewell-agent}
            - {name: token, mountPath: /etc/nodewell/join, readOnly: true}
            - {name: proc, mountPath: /host/proc, readOnly: true, recursiveReadOnly: IfPossible}
            - {name: sys, mountPath: /host/sys, readOnly: true, recursiveReadOnly: IfPossible}
            - {name: dev, mountPath: /host/dev, readOnly: true, recursiveReadOnly: IfPossible}
            - {name: dumps, mountPath: /host/run/nodewell, readOnly: true}
      volumes:
        - {name: state, emptyDir: {}}
        - {name: token, secret: {secretName: "nodewell-join-token", defaultMode: 288}}  # 0440
        - {name: proc, hostPath: {path: /proc, type: Directory}}
        - {name: sys, hostPath: {path: /sys, type: Directory}}
        - {name: dev, hostPath: {path: /dev, type: Directory}}
        - {name: dumps, hostPath: {path: /run/nodewell, type: DirectoryOrCreate}}
