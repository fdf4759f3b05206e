#!/usr/bin/env bash
# Cut links, full disks and wrong clocks, and the real Prometheus and Alertmanager.
set -euo pipefail
# shellcheck source=tests/labs/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

need_packages iproute2 faketime
# Unpacked and not installed, since installing would start them as services.
tools=$LAB_CACHE/prometheus
if [[ ! -x $tools/usr/bin/promtool || ! -x $tools/usr/bin/prometheus-alertmanager ]]; then
  mkdir -p "$tools"
  alone apt-get update -qq
  (cd "$tools" && alone apt-get download -qq -o APT::Sandbox::User=root prometheus prometheus-alertmanager)
  for package in "$tools"/*.deb; do dpkg-deb --extract "$package" "$tools"; done
  rm "$tools"/*.deb
fi

# The tests' links, namespaces and mounts exist only in here, and go when they end. The overlay
# shows Alertmanager its templates. The tests mostly wait, so more of them than cores run at once.
# shellcheck disable=SC2016  # The inner shell expands these.
PATH=$tools/usr/bin:$PATH RUST_TEST_THREADS=8 unshare --net --mount sh -ec '
  mkdir -p /run/netns
  mount -t tmpfs lab /run/netns
  mount -t overlay lab -o "lowerdir=$0/usr/share:/usr/share" /usr/share
  ip link set lo up
  exec "$@"' "$tools" "$@"
