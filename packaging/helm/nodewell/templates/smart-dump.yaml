{{- if .Values.smartDump.enabled }}
{{- $name := print (include "nodewell.name" .) "-smart-dump" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "nodewell.labels" (list $ "smart-dump") | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "nodewell.selector" (list $ "smart-dump") | nindent 6 }}
  policyTypes: [Ingress, Egress]
{{- include "nodewell.priorityQuota" (list $ "smart-dump" .Values.smartDump.priorityClassName) }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "nodewell.labels" (list $ "smart-dump") | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "nodewell.selector" (list $ "smart-dump") | nindent 6 }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels: {{- include "nodewell.labels" (list $ "smart-dump") | nindent 8 }}
    spec:
      {{- include "nodewell.pod" . | nindent 6 }}
      automountServiceAccountToken: false
      nodeSelector: {{- toYaml .Values.smartDump.nodeSelector | nindent 8 }}
      tolerations: [{operator: Exists}]
      {{- with .Values.smartDump.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      # Each file is replaced whole, so it may be killed at any time.
      terminationGracePeriodSeconds: 1
      containers:
        - name: smart-dump
          {{- include "nodewell.image" (list $ "nodewell-agent") | nindent 10 }}
          args: [smart-dump, --root=/host, --every={{ .Values.smartDump.every }}]
          securityContext:
            privileged: true
            runAsUser: 0
            runAsGroup: 0
            readOnlyRootFilesystem: true
          resources: {{- toYaml .Values.smartDump.resources | nindent 12 }}
          volumeMounts:
            - {name: sys, mountPath: /host/sys, readOnly: true}
            # The container's own /dev would miss a disk that is added later.
            - {name: dev, mountPath: /host/dev, readOnly: true}
            - {name: smart, mountPath: /host/run/nodewell/smart}
      volumes:
        - {name: sys, hostPath: {path: /sys, type: Directory}}
        - {name: dev, hostPath: {path: /dev, type: Directory}}
        - {name: smart, hostPath: {path: /run/nodewell/smart, type: DirectoryOrCreate}}
{{- end }}
