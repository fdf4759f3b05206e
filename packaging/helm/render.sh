#!/bin/sh
# Renders the plain manifests in packaging/kubernetes from the chart.
#
#   render.sh           writes them
#   render.sh --check   fails if they, or the chart's version, are out of date
set -eu
here=$(dirname "$(realpath "$0")")
# shellcheck source=packaging/common.sh
. "$here/../common.sh"

case $#:${1:-} in 0: | 1:--check) ;; *) usage ;; esac
mode=${1:-}
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$here/../../Cargo.toml")
[ "$(grep -cFx -e "version: $version" -e "appVersion: $version" "$here/nodewell/Chart.yaml")" = 2 ] ||
  die "set version and appVersion in Chart.yaml to $version"

# render NAME VALUES
render() {
  file=$here/../kubernetes/$1.yaml
  objects=$(helm template nodewell "$here/nodewell" --namespace nodewell-system --set "$2")
  # Helm's versions differ in their blank lines.
  text=$(echo '# Rendered from the chart by packaging/helm/render.sh.' && echo "$objects" | grep -v -e '^# Source: ' -e '^$')
  if [ -z "$mode" ]; then
    echo "$text" >"$file"
  else
    [ "$text" = "$(cat "$file")" ] || die "$1.yaml is out of date; run render.sh"
  fi
}

render agent agent.enabled=true
render smart-dump agent.enabled=false,smartDump.enabled=true
render kernel-log-dump agent.enabled=false,kernelLogDump.enabled=true
render platform-dump agent.enabled=false,platformDump.enabled=true
render nvml-dump agent.enabled=false,nvmlDump.enabled=true
render aggregator agent.enabled=false,aggregator.enabled=true
