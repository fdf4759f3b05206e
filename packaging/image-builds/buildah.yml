# Builds the repository's Dockerfile inside the run, and pushes it. Copy it to .nodewell/workflows/.
on:
  push: {refs: [refs/heads/main]}
executor: builder   # a size with `image_builds = true`
image: debian:12
env:
  IMAGE: registry.example.com/acme/app
  REGISTRY_USER: ci
steps:
  - name: install
    run: command -v buildah || { apt-get update && apt-get install -y --no-install-recommends buildah ca-certificates; }
  - name: build
    run: buildah --storage-driver vfs build --isolation chroot --tag "$IMAGE:$NODEWELL_RUN_SHA" .
  - name: push
    secrets: [REGISTRY_PASSWORD]
    run: |
      export REGISTRY_AUTH_FILE="$(mktemp -d)/auth.json"
      printf %s "$REGISTRY_PASSWORD" |
        buildah --storage-driver vfs login --username "$REGISTRY_USER" --password-stdin "${IMAGE%%/*}"
      buildah --storage-driver vfs push "$IMAGE:$NODEWELL_RUN_SHA"
