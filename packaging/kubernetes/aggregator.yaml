# Rendered from the chart by packaging/helm/render.sh.
---
apiVersion: v1
kind: Namespace
metadata:
  name: "nodewell-runs"
  labels:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: aggregator
    app.kubernetes.io/version: "0.2.0"
    pod-security.kubernetes.io/enforce: baseline
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nodewell
  namespace: "nodewell-system"
  labels:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: aggregator
    app.kubernetes.io/version: "0.2.0"
---
# A Secret, since the URL of a repository or a webhook may hold a credential.
apiVersion: v1
kind: Secret
metadata:
  name: nodewell-config
  namespace: "nodewell-system"
  labels:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: aggregator
    app.kubernetes.io/version: "0.2.0"
stringData:
  nodewell.toml: ""
---
# What `nodewell kubeconfig create` grants.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodewell
  namespace: "nodewell-runs"
  labels:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: aggregator
    app.kubernetes.io/version: "0.2.0"
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, get, list, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, deletecollection]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, list, patch, delete]}
  - {apiGroups: [""], resources: [limitranges], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nodewell
  namespace: "nodewell-runs"
  labels:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: aggregator
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodewell}
subjects: [{"kind":"ServiceAccount","name":"nodewell","namespace":"nodewell-system"}]
---
apiVersion: v1
kind: Service
metadata:
  name: nodewell
  namespace: "nodewell-system"
  labels:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: aggregator
    app.kubernetes.io/version: "0.2.0"
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: aggregator
  # It goes on serving while its last runs finish, and no other pod stands in.
  publishNotReadyAddresses: true
  ports:
    - {name: http, port: 7700}
    - {name: agents, port: 7701}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nodewell
  namespace: "nodewell-system"
  labels:
    app.kubernetes.io/name: nodewell
    app.kubernetes.io/instance: "nodewell"
    app.kubernetes.io/component: aggregator
    app.kubernetes.io/version: "0.2.0"
spec:
  replicas: 1
  serviceName: nodewell
  # In order, a pod with bad settings would never be replaced by one with good ones.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: nodewell
      app.kubernetes.io/instance: "nodewell"
      app.kubernetes.io/component: aggregator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nodewell
        app.kubernetes.io/instance: "nodewell"
        app.kubernetes.io/component: aggregator
        app.kubernetes.io/version: "0.2.0"
      annotations:
        nodewell.io/settings: "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
    spec:
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      serviceAccountName: nodewell
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        []
      terminationGracePeriodSeconds: 900
      containers:
        - name: aggregator
          image: "nodewell:0.2.0"
          imagePullPolicy: Never
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args: [serve, --config=/etc/nodewell/nodewell.toml, "--namespace=nodewell-runs"]
          env:
            # Only used with a [store].
            - {name: NODEWELL_TRANSFER_IMAGE, value: "nodewell-transfer:0.2.0"}
          ports:
            - {name: http, containerPort: 7700}
            - {name: agents, containerPort: 7701}
          resources:
            limits:
              memory: 2Gi
            requests:
              cpu: 100m
              memory: 256Mi
          # The agents' port answers with or without TLS, whatever the dashboard's settings are.
          # It says what /healthz says: whether the dispatcher and the writers are alive.
          startupProbe: {grpc: {port: 7701}, periodSeconds: 2, failureThreshold: 450, timeoutSeconds: 5}
          livenessProbe: {grpc: {port: 7701}, periodSeconds: 30, failureThreshold: 5, timeoutSeconds: 15}
          volumeMounts:
            - {name: state, mountPath: /var/lib/nodewell}
            - {name: settings, mountPath: /etc/nodewell, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
        - name: settings
          projected:
            defaultMode: 288  # 0440
            sources:
              - secret: {name: nodewell-config}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: "100Gi"}}
