# The role that `[fleet.kubernetes]` needs. It is apart from the runs' role, which cannot read nodes.
apiVersion: v1
kind: Namespace
metadata: {name: nodewell-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: nodewell-node-health, namespace: nodewell-system}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: nodewell-node-health}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: nodewell-node-health}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nodewell-node-health}
subjects: [{kind: ServiceAccount, name: nodewell-node-health, namespace: nodewell-system}]
---
# Events about a node belong in `default`.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: nodewell-node-health, namespace: default}
rules:
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: nodewell-node-health, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodewell-node-health}
subjects: [{kind: ServiceAccount, name: nodewell-node-health, namespace: nodewell-system}]
