#cloud-config
# Checks that a new host has the hardware that was ordered. On a warning or worse,
# `cloud-init status` says `error`, no later command runs, and /var/log/cloud-init-output.log says
# what was found.
write_files:
  - path: /etc/nodewell/agent.expect.toml
    # From `nodewell-agent profile` on a host that is known to be right.
    content: |
      require = ["disk.smart"]
      cpu = { min_threads = 32 }
      memory = { min = "120GiB" }

runcmd:
  # These lines become one script.
  - set -e
  - agent=/usr/local/sbin/nodewell-gate
  - curl -fsS --retry 5 -o $agent https://files.example.com/nodewell-agent-static-0.2.0-linux-amd64
  - echo "CHECKSUM-FROM-SHA256SUMS  $agent" | sha256sum --check
  - chmod 755 $agent
  - $agent report --expect /etc/nodewell/agent.expect.toml
  # What joins the host to the cluster goes here.
  - touch /run/hardware-accepted
