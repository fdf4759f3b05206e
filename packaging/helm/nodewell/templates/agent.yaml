{{- if .Values.agent.enabled }}
{{- $agent := .Values.agent }}
{{- $name := print (include "nodewell.name" .) "-agent" }}
{{- $files := dict }}
{{- range $flag := list "policy" "expect" }}
  {{- with get $agent $flag }}{{ $_ := set $files (print $flag ".toml") . }}{{ end }}
{{- end }}
{{- $dataPaths := list }}
{{- range $agent.dataPaths }}
  {{- if has (clean .) (list "/" "/run" "/var/run") }}
    {{- fail (printf "agent.dataPaths: %s holds sockets, which answer even through a read-only mount; name another directory on that filesystem" .) }}
  {{- end }}
  {{- $dataPaths = append $dataPaths (clean .) | uniq }}
{{- end }}
{{- with $files }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "nodewell.labels" (list $ "agent") | nindent 4 }}
data: {{- toYaml . | nindent 2 }}
{{- end }}
{{- include "nodewell.priorityQuota" (list $ "agent" $agent.priorityClassName) }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "nodewell.labels" (list $ "agent") | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "nodewell.selector" (list $ "agent") | nindent 6 }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels: {{- include "nodewell.labels" (list $ "agent") | nindent 8 }}
      {{- with $files }}
      annotations:
        nodewell.io/settings: {{ toJson . | sha256sum | quote }}
      {{- end }}
    spec:
      {{- include "nodewell.pod" . | nindent 6 }}
      {{- include "nodewell.unprivilegedPod" . | nindent 6 }}
      automountServiceAccountToken: false
      nodeSelector: {{- toYaml $agent.nodeSelector | nindent 8 }}
      tolerations: [{operator: Exists}]
      {{- with $agent.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      containers:
        - name: agent
          {{- include "nodewell.image" (list $ "nodewell-agent") | nindent 10 }}
          {{- include "nodewell.unprivilegedContainer" . | nindent 10 }}
          args: [run]
          env:
            - name: NODEWELL_AGENT_SERVER
              value: {{ $agent.server | default (printf "%s.%s.svc:7701" (include "nodewell.name" .) .Release.Namespace) | quote }}
            - name: NODEWELL_AGENT_NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - {name: NODEWELL_AGENT_ROOT, value: /host}
            - {name: NODEWELL_AGENT_STATE_DIR, value: /host/.nodewell-agent}
            - {name: NODEWELL_AGENT_TOKEN_FILE, value: /etc/nodewell/join/token}
            - {name: NODEWELL_AGENT_INTERVAL, value: {{ quote $agent.interval }}}
            - {name: NODEWELL_AGENT_EPHEMERAL, value: {{ quote $agent.ephemeral }}}
            {{- range $file, $_ := $files }}
            - {name: NODEWELL_AGENT_{{ trimSuffix ".toml" $file | upper }}, value: /etc/nodewell/settings/{{ $file }}}
            {{- end }}
          resources: {{- toYaml $agent.resources | nindent 12 }}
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
            {{- if $files }}
            - {name: settings, mountPath: /etc/nodewell/settings, readOnly: true}
            {{- end }}
            - {name: proc, mountPath: /host/proc, readOnly: true, recursiveReadOnly: IfPossible}
            - {name: sys, mountPath: /host/sys, readOnly: true, recursiveReadOnly: IfPossible}
            - {name: dev, mountPath: /host/dev, readOnly: true, recursiveReadOnly: IfPossible}
            - {name: dumps, mountPath: /host/run/nodewell, readOnly: true}
            {{- /* Without propagation the pod would pin the mounts below, and a volume could not be detached. */}}
            {{- range $number, $path := $dataPaths }}
            - {name: data-{{ $number }}, mountPath: {{ print "/host" $path | quote }}, readOnly: true, mountPropagation: HostToContainer}
            {{- end }}
      volumes:
        - {name: state, emptyDir: {}}
        - {name: token, secret: {secretName: {{ quote $agent.tokenSecret }}, defaultMode: 288}}  # 0440
        {{- if $files }}
        - {name: settings, configMap: {name: {{ $name }}}}
        {{- end }}
        - {name: proc, hostPath: {path: /proc, type: Directory}}
        - {name: sys, hostPath: {path: /sys, type: Directory}}
        - {name: dev, hostPath: {path: /dev, type: Directory}}
        - {name: dumps, hostPath: {path: /run/nodewell, type: DirectoryOrCreate}}
        {{- range $number, $path := $dataPaths }}
        - {name: data-{{ $number }}, hostPath: {path: {{ quote $path }}, type: DirectoryOrCreate}}
        {{- end }}
{{- end }}
