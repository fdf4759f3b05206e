{{- if .Values.aggregator.enabled }}
{{- $name := include "nodewell.name" . }}
{{- $labels := include "nodewell.labels" (list $ "aggregator") }}
{{- $runs := .Values.aggregator.runsNamespace }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" $name "namespace" .Release.Namespace) | toJson }}
{{- if eq $runs .Release.Namespace }}
  {{- fail "aggregator.runsNamespace must not be this release's namespace: whoever makes a Job there can read the aggregator's Secrets and volume" }}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
{{- if .Values.aggregator.createRunsNamespace }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote $runs }}
  labels: {{- $labels | nindent 4 }}
    pod-security.kubernetes.io/enforce: baseline
{{- end }}
---
# What `nodewell kubeconfig create` grants.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote $runs }}
  labels: {{- $labels | nindent 4 }}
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
  name: {{ $name }}
  namespace: {{ quote $runs }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: {{ $subjects }}
{{- if .Values.aggregator.nodeHealth }}
{{- $health := printf "%s-%s-node-health" .Release.Namespace $name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $health }}
  labels: {{- $labels | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $health }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $health }}}
subjects: {{ $subjects }}
---
# Events about a node belong in `default`.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $health }}
  namespace: default
  labels: {{- $labels | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $health }}
  namespace: default
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $health }}}
subjects: {{ $subjects }}
{{- end }}
{{- end }}
