#!/usr/bin/env bash
# The gate under the real Ansible, and the burn-in with the real stress-ng and fio.
set -euo pipefail
# shellcheck source=tests/labs/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

need_packages ansible-core e2fsprogs fio stress-ng

# The tests' mounts exist only in here, and so does what Ansible installs. They mostly wait, and
# share the load if they run at once.
# shellcheck disable=SC2016  # The inner shell expands these.
RUST_TEST_THREADS=8 unshare --net --mount sh -ec '
  mount -t tmpfs lab /usr/local/sbin
  mount -t tmpfs lab /mnt
  mkdir /mnt/upper /mnt/work
  mount -t overlay lab -o lowerdir=/etc,upperdir=/mnt/upper,workdir=/mnt/work /etc
  TMPDIR=/mnt exec "$@"' lab "$@"
