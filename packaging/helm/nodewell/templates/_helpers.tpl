{{- /* Short enough for every suffix, and for the hash that a StatefulSet adds. */}}
{{- define "nodewell.name" -}}
{{ contains "nodewell" .Release.Name | ternary .Release.Name (print .Release.Name "-nodewell") | trunc 50 | trimSuffix "-" }}
{{- end }}

{{- /* These four take (list $ COMPONENT-OR-IMAGE). */}}
{{- define "nodewell.selector" -}}
app.kubernetes.io/name: nodewell
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "nodewell.labels" -}}
{{ include "nodewell.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
{{- end }}

{{- define "nodewell.imageName" -}}
{{- $images := (first .).Values.images -}}
{{- with $images.registry }}{{ trimSuffix "/" . }}/{{ end -}}
{{ printf "%s:%v" (last .) ($images.tag | default (first .).Chart.AppVersion) }}
{{- end }}

{{- define "nodewell.image" -}}
image: {{ include "nodewell.imageName" . | quote }}
imagePullPolicy: {{ if (first .).Values.images.registry }}IfNotPresent{{ else }}Never{{ end }}
{{- end }}

{{- define "nodewell.pod" -}}
enableServiceLinks: false
{{- with .Values.images.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "nodewell.unprivilegedPod" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "nodewell.unprivilegedContainer" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* GKE admits critical pods only to a namespace that has a quota for them. Takes the root, the component and its class. */}}
{{- define "nodewell.priorityQuota" }}
{{- $root := index . 0 }}
{{- if hasPrefix "system-" (index . 2 | default "") }}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: {{ include "nodewell.name" $root }}-{{ index . 1 }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels: {{- include "nodewell.labels" (list $root (index . 1)) | nindent 4 }}
spec:
  hard: {pods: 100k}
  scopeSelector:
    matchExpressions: [{scopeName: PriorityClass, operator: In, values: [{{ index . 2 | quote }}]}]
{{- end }}
{{- end }}
