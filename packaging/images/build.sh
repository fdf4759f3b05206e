#!/bin/sh
# Builds the images PREFIXnodewell-agent:VERSION and PREFIXnodewell:VERSION with Docker, and
# PREFIXnodewell-nvml-dump:VERSION and PREFIXnodewell-transfer:VERSION if DIR has those programs too.
#
#   build.sh DIR [PREFIX]   DIR holds nodewell and nodewell-agent-static. PREFIX is such as registry.example.com/
#
#   BASE_IMAGE  a Debian image for nodewell and nodewell-nvml-dump (default: debian:12-slim)
set -eu
here=$(dirname "$(realpath "$0")")
# shellcheck source=packaging/common.sh
. "$here/../common.sh"

[ $# = 1 ] || [ $# = 2 ] || usage
from=$1 prefix=${2:-}
context=$(mktemp -d)
trap 'rm -rf "$context"' EXIT

# build PART FILE NAME DOCKER-FLAG...
build() {
  part=$1 file=$2 name=$3
  shift 3
  identify "$from/$file"
  install -D -m 755 "$from/$file" "$context/$part/$file"
  docker build --quiet --file "$here/$part.Dockerfile" --tag "$prefix$name:$version" \
    --label "org.opencontainers.image.title=$name" \
    --label "org.opencontainers.image.version=$version" \
    --label "org.opencontainers.image.revision=$commit" \
    --label org.opencontainers.image.licenses=Apache-2.0 \
    "$@" "$context/$part" >/dev/null
  echo "$prefix$name:$version"
}

build agent nodewell-agent-static nodewell-agent
# With the host's network, apt reaches the mirror that the host does.
build aggregator nodewell nodewell --network host ${BASE_IMAGE:+--build-arg "BASE_IMAGE=$BASE_IMAGE"}
if [ -f "$from/nodewell-nvml-dump" ]; then
  build nvml-dump nodewell-nvml-dump nodewell-nvml-dump ${BASE_IMAGE:+--build-arg "BASE_IMAGE=$BASE_IMAGE"}
fi
[ ! -f "$from/nodewell-transfer" ] || build transfer nodewell-transfer nodewell-transfer
