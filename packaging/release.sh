#!/bin/sh
# Builds every file of a release into OUT, with SHA256SUMS. Run it in a clean checkout of the tag.
#
#   release.sh TAG OUT [DIR]
#
#   TAG         v and the version in Cargo.toml
#   DIR         holds what build.sh made of this commit, so that nothing is compiled
#   PROFILE     as for build.sh; BASE_IMAGE as for images/build.sh
#
# It needs Rust, libudev-dev, pkg-config, debhelper, Docker and Helm.
set -eu
here=$(dirname "$(realpath "$0")")
# shellcheck source=packaging/common.sh
. "$here/common.sh"

[ $# = 2 ] || [ $# = 3 ] || usage
tag=$1 out=$(realpath -m "$2")
in_checkout() { git -C "$here/.." "$@"; }

tagged=$(in_checkout rev-parse --quiet --verify "refs/tags/$tag^{commit}") || die "there is no tag $tag"
[ "$tagged" = "$(in_checkout rev-parse HEAD)" ] || die "HEAD is not at $tag; run: git checkout $tag"
[ -z "$(in_checkout status --porcelain)" ] || die "the checkout has changes, which $tag does not name"
declared=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$here/../Cargo.toml")
[ "$tag" = "v$declared" ] || die "Cargo.toml has the version $declared, so the tag must be v$declared"
[ -z "$(ls -A "$out" 2>/dev/null)" ] || die "$out is not empty"
for tool in dh docker helm; do command -v $tool >/dev/null || die "$tool is not installed"; done
"$here/helm/render.sh" --check

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
bin=$work/bin files=$work/files
umask 022
mkdir "$bin" "$files"
NODEWELL_COMMIT=$(in_checkout rev-parse --short=12 HEAD)
SOURCE_DATE_EPOCH=$(in_checkout log -1 --format=%ct)
export NODEWELL_COMMIT SOURCE_DATE_EPOCH
[ $# = 3 ] || "$here/build.sh" "$bin"
for binary in nodewell nodewell-agent nodewell-agent-static nodewell-nvml-dump nodewell-transfer; do
  [ $# = 2 ] || install --strip "$3/$binary" "$bin/"
  identify "$bin/$binary"
  [ "$version $commit" = "$declared $NODEWELL_COMMIT" ] || die "$binary is $version ($commit), and not of $tag"
done
platform=linux-$(dpkg --print-architecture)

# archive NAME BINARY: one part, with its install scripts.
archive() {
  folder=$1-$version-$platform
  install -D "$bin/$2" "$work/$folder/bin/$1"
  install -D -m 644 -t "$work/$folder/bin/manuals/$1" "$bin/manuals/$1"/*
  (cd "$here" && cp -r ../LICENSE common.sh install.sh nodewell.example.toml purge.sh systemd uninstall.sh "$work/$folder/")
  tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mode=go-w,a+rX \
    --mtime="@$SOURCE_DATE_EPOCH" -czf "$files/$folder.tar.gz" "$folder"
}

cp "$bin/nodewell-agent-static" "$files/nodewell-agent-static-$version-$platform"
"$here/manuals.sh" "$bin"
archive nodewell nodewell
install -D -t "$work/nodewell-agent-$version-$platform/bin" "$bin/nodewell-nvml-dump"
archive nodewell-agent nodewell-agent-static
"$here/debian/build.sh" "$bin" "$files"
"$here/images/build.sh" "$bin" >/dev/null
for image in nodewell nodewell-agent nodewell-nvml-dump nodewell-transfer; do
  docker save --output "$files/$image-image-$version-$platform.tar" "$image:$version"
done
cp -r "$here/helm/nodewell" "$work/chart"
printf 'annotations:\n  nodewell.io/commit: "%s"\n' "$commit" >>"$work/chart/Chart.yaml"
helm package --destination "$files" "$work/chart" >/dev/null
for part in agent aggregator smart-dump kernel-log-dump platform-dump nvml-dump; do
  { echo "# nodewell $version ($commit)" && cat "$here/kubernetes/$part.yaml"; } >"$files/$part.yaml"
done

(cd "$files" && chmod a+r -- * && sha256sum -- * >../SHA256SUMS)
mkdir -p "$out"
mv "$files"/* "$work/SHA256SUMS" "$out/"
cat "$out/SHA256SUMS"
