# shellcheck shell=sh
# Pods in cgroup v2, laid out as a kubelet does under systemd, that do known work.
set -e
# shellcheck source=tests/labs/hardware/guest/common.sh
. /in/common.sh

pods=/sys/fs/cgroup/kubepods.slice
delegate() { echo '+cpu +io +memory +pids' >"$1/cgroup.subtree_control"; }
delegate /sys/fs/cgroup
mkdir "$pods"
delegate "$pods"
mkfifo /tmp/never

# inside CMD...: runs it in the latest container.
# shellcheck disable=SC2016 # the inner shell expands them
inside() { /bin/sh -c 'echo $$ >"$0/cgroup.procs"; exec "$@"' "$container" "$@"; }

# start_pod DIGIT MEMORY-LIMIT WORD...: the words end the command line of its first process.
start_pod() {
  pod=$pods/kubepods-pod$(printf %032d "$1").slice
  container=$pod/cri-containerd-$(printf %064d "$1").scope
  mkdir "$pod"
  delegate "$pod"
  mkdir "$container"
  # A real pod also holds its pause container, and so reaches the limit first.
  echo "$2" >"$pod/memory.max"
  echo $((($2) + 1048576)) >"$container/memory.max"
  echo 0 >"$pod/memory.swap.max"
  shift 2
  inside /bin/sh -c 'read -r _ </tmp/never' "$@" &
  await grep -q . "$container/cgroup.procs"
}

start_pod 1 $((64 << 20)) someone else
start_pod 2 $((64 << 20)) nodewell-sandbox nodewell-busy
echo '40000 100000' >"$container/cpu.max"
inside /bin/sh -c '
  dd if=/dev/zero of=/tmp/held bs=1M count=32
  dd if=/dev/zero of=/dev/sda bs=1M count=8 oflag=direct
  dd if=/dev/sda of=/dev/null bs=1M count=4 iflag=direct
  tail /dev/zero
  (ulimit -t 1; while :; do :; done)
  cut -d " " -f 14-17 /proc/$$/stat >ticks' 2>/dev/null

printf '[pressure]\ncpu_some_warn = 1\nio_full_warn = "off"\n' >/tmp/policy.toml
report limited --policy /tmp/policy.toml

# As in a pod: no process that the groups list has a number here.
keep apart.json /usr/local/bin/unshare --pid --cgroup --fork \
  /usr/local/bin/setpriv --reuid 1000 --regid 1000 --clear-groups nodewell-agent report --format json

start_pod 3 $((1 << 30 << 4)) nodewell-sandbox nodewell-greedy
inside tail /dev/zero || true
report exhausted
