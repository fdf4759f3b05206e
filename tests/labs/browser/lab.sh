#!/usr/bin/env bash
# The dashboard in a real Chromium. With SCREENSHOTS=DIR, a picture of each page is left there.
set -euo pipefail
# shellcheck source=tests/labs/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

need_packages chromium chromium-driver fonts-inter fonts-dejavu-core iproute2

# With only a loopback, Chromium can call nobody. Shell runs happen on the node of this name.
# shellcheck disable=SC2016  # The inner shell expands this.
unshare --net --uts sh -ec '
  ip link set lo up
  hostname build-01
  exec "$@"' lab "$@"
