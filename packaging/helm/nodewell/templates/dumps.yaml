{{- /* Each dump is a DaemonSet with no network, which writes one folder of /run/nodewell. */}}
{{- /* The container's own /dev would miss a disk that is added later, so the host's is mounted. */}}
{{- $dumps := list
  (dict "folder" "smart" "values" .Values.smartDump "reads" (list "/sys" "/dev"))
  (dict "folder" "kernel-log" "values" .Values.kernelLogDump "reads" (list "/proc" "/dev"))
  (dict "folder" "platform" "values" .Values.platformDump "reads" (list "/sys" "/dev" "/var/lib/systemd/pstore"))
  (dict "folder" "nvml" "values" .Values.nvmlDump "reads" list)
}}
{{- range $dumps }}
{{- if .values.enabled }}
{{- $component := print .folder "-dump" }}
{{- $name := print (include "nodewell.name" $) "-" $component }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "nodewell.labels" (list $ $component) | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "nodewell.selector" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress, Egress]
{{- include "nodewell.priorityQuota" (list $ $component .values.priorityClassName) }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "nodewell.labels" (list $ $component) | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "nodewell.selector" (list $ $component) | nindent 6 }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels: {{- include "nodewell.labels" (list $ $component) | nindent 8 }}
    spec:
      {{- include "nodewell.pod" $ | nindent 6 }}
      automountServiceAccountToken: false
      nodeSelector: {{- toYaml .values.nodeSelector | nindent 8 }}
      tolerations: [{operator: Exists}]
      {{- with .values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .values.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      # Each file is replaced whole, so it may be killed at any time.
      terminationGracePeriodSeconds: 1
      containers:
        - name: {{ $component }}
          {{- if eq .folder "nvml" }}
          {{- include "nodewell.image" (list $ "nodewell-nvml-dump") | nindent 10 }}
          args: [--out=/host/run/nodewell/nvml, --every={{ .values.every }}]
          securityContext:
            # The kubelet makes its folder for root alone.
            runAsUser: 0
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          {{- else }}
          {{- include "nodewell.image" (list $ "nodewell-agent") | nindent 10 }}
          args: [{{ $component }}, --root=/host, --every={{ .values.every }}]
          securityContext:
            privileged: true
            runAsUser: 0
          {{- end }}
            runAsGroup: 0
            readOnlyRootFilesystem: true
          resources: {{- toYaml .values.resources | nindent 12 }}
          volumeMounts:
            {{- range .reads }}
            - {name: {{ base . }}, mountPath: /host{{ . }}, readOnly: true}
            {{- end }}
            - {name: {{ .folder }}, mountPath: /host/run/nodewell/{{ .folder }}}
      volumes:
        {{- range .reads }}
        - {name: {{ base . }}, hostPath: {path: {{ . }}, type: {{ hasPrefix "/var" . | ternary "DirectoryOrCreate" "Directory" }}}}
        {{- end }}
        - {name: {{ .folder }}, hostPath: {path: /run/nodewell/{{ .folder }}, type: DirectoryOrCreate}}
{{- end }}
{{- end }}
