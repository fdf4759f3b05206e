#!/usr/bin/env bash
# Supplies the static agent of a release, and Debian's node_exporter to measure beside it.
set -euo pipefail
# shellcheck source=tests/labs/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../labs/common.sh"

export BENCH_NODE_EXPORTER=$LAB_CACHE/prometheus-node-exporter
if [[ ! -x $BENCH_NODE_EXPORTER ]]; then
  apt-get update -qq
  # Only unpacked: installed, it would start a service on this machine.
  downloads=$(mktemp -d)
  (cd "$downloads" && apt-get -qq -o APT::Sandbox::User=root download prometheus-node-exporter)
  dpkg-deb -x "$downloads"/*.deb "$downloads"
  mv "$downloads/usr/bin/prometheus-node-exporter" "$BENCH_NODE_EXPORTER"
  rm -r "$downloads"
fi

# Not in the checkout, which the user that it runs as may be unable to enter.
packaging/build.sh "$LAB_CACHE" static
export BENCH_AGENT=$LAB_CACHE/nodewell-agent-static
"$@"
