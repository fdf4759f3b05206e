{{- if .Values.aggregator.enabled }}
{{- $aggregator := .Values.aggregator }}
{{- $name := include "nodewell.name" . }}
{{- $labels := include "nodewell.labels" (list $ "aggregator") }}
{{- $selector := include "nodewell.selector" (list $ "aggregator") }}
---
# A Secret, since the URL of a repository or a webhook may hold a credential.
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-config
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
stringData:
  nodewell.toml: {{ toJson $aggregator.config }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  type: {{ $aggregator.serviceType }}
  selector: {{- $selector | nindent 4 }}
  # It goes on serving while its last runs finish, and no other pod stands in.
  publishNotReadyAddresses: true
  ports:
    - {name: http, port: 7700}
    - {name: agents, port: 7701}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: 1
  serviceName: {{ $name }}
  # In order, a pod with bad settings would never be replaced by one with good ones.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        nodewell.io/settings: {{ sha256sum $aggregator.config | quote }}
    spec:
      {{- include "nodewell.pod" . | nindent 6 }}
      {{- include "nodewell.unprivilegedPod" . | nindent 6 }}
      serviceAccountName: {{ $name }}
      nodeSelector: {{- toYaml $aggregator.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml $aggregator.tolerations | nindent 8 }}
      terminationGracePeriodSeconds: {{ $aggregator.terminationGracePeriodSeconds }}
      containers:
        - name: aggregator
          {{- include "nodewell.image" (list $ "nodewell") | nindent 10 }}
          {{- include "nodewell.unprivilegedContainer" . | nindent 10 }}
          args: [serve, --config=/etc/nodewell/nodewell.toml, {{ print "--namespace=" $aggregator.runsNamespace | quote }}]
          env:
            # Only used with a [store].
            - {name: NODEWELL_TRANSFER_IMAGE, value: {{ include "nodewell.imageName" (list $ "nodewell-transfer") | quote }}}
            {{- with $aggregator.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: 7700}
            - {name: agents, containerPort: 7701}
          resources: {{- toYaml $aggregator.resources | nindent 12 }}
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
              - secret: {name: {{ $name }}-config}
              {{- with $aggregator.credentialsSecret }}
              - secret: {name: {{ quote . }}}
              {{- end }}
  {{- if $aggregator.storage.existingClaim }}
        - {name: state, persistentVolumeClaim: {claimName: {{ quote $aggregator.storage.existingClaim }}}}
  {{- else }}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote $aggregator.storage.size }}}}
        {{- with $aggregator.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- end }}
{{- end }}
