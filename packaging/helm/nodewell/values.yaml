images:
  # Where you pushed the images of the release, such as registry.example.com/ci.
  # Left empty, they must be on the nodes already: nothing is pulled from a public registry.
  registry: ""
  # The chart's version by default.
  tag: ""
  pullSecrets: []

agent:
  enabled: true
  # The aggregator's gRPC address, as HOST:PORT. By default, that of this chart's aggregator.
  server: ""
  # A Secret whose key `token` is from `nodewell token create --rejoin`.
  tokenSecret: nodewell-join-token
  # A directory on each filesystem whose space should be graded. An empty one will do.
  # The filesystem of the kubelet's directory needs none.
  dataPaths: []
  interval: 10s
  # Nodes may vanish without an alarm, as under an autoscaler.
  ephemeral: false
  # The text of the files for --policy and --expect.
  policy: ""
  expect: ""
  resources:
    requests: {cpu: 10m, memory: 24Mi}
    limits: {memory: 128Mi}
  nodeSelector: {kubernetes.io/os: linux}
  # While its disk is full, a kubelet starts only critical pods.
  priorityClassName: system-node-critical

# Reads SMART for the agents. It is privileged, since the device cgroup allows nothing less.
smartDump:
  enabled: false
  every: 5m
  resources:
    requests: {cpu: 1m, memory: 8Mi}
    limits: {memory: 64Mi}
  nodeSelector: {kubernetes.io/os: linux}
  priorityClassName: system-node-critical

# Reads the kernel's log for the agents, and also writes at each new event. It is privileged too.
kernelLogDump:
  enabled: false
  every: 1m
  resources:
    requests: {cpu: 1m, memory: 8Mi}
    limits: {memory: 64Mi}
  nodeSelector: {kubernetes.io/os: linux}
  priorityClassName: system-node-critical

# Reads the BMC's event log and pstore for the agents. It is privileged too.
platformDump:
  enabled: false
  every: 5m
  resources:
    requests: {cpu: 1m, memory: 8Mi}
    limits: {memory: 64Mi}
  nodeSelector: {kubernetes.io/os: linux}
  priorityClassName: system-node-critical

# Asks NVIDIA's library about each GPU. It has no capability, and requests no GPU.
nvmlDump:
  enabled: false
  every: 1m
  resources:
    requests: {cpu: 1m, memory: 32Mi}
    limits: {memory: 512Mi}
  nodeSelector: {nvidia.com/gpu.present: "true"}
  priorityClassName: system-node-critical
  # Empty if NVIDIA's runtime is the default one.
  runtimeClassName: nvidia

aggregator:
  enabled: false
  # The text of nodewell.toml.
  config: ""
  # A Secret whose keys become files beside nodewell.toml, such as a forge's token.
  credentialsSecret: ""
  # More variables, as in a container's `env`.
  env: []
  # The namespace of the runs. It holds nothing else, so it must not be this release's namespace.
  runsNamespace: nodewell-runs
  createRunsNamespace: true
  # Grants the role that [fleet.kubernetes] needs.
  nodeHealth: false
  storage:
    size: 100Gi
    className: ""
    # An existing PersistentVolumeClaim to use, instead of `size` and `className`.
    existingClaim: ""
  serviceType: ClusterIP
  # Keep this above `drain_timeout`, for which started runs may go on after a stop.
  terminationGracePeriodSeconds: 900
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []
