# Has a BuildKit daemon of yours build the repository's Dockerfile and push it. Any size will do.
# Copy it to .nodewell/workflows/.
on:
  push: {refs: [refs/heads/main]}
image: moby/buildkit:v0.20.0   # for its `buildctl`
env:
  IMAGE: registry.example.com/acme/app
  REGISTRY_USER: ci
  BUILDKIT_HOST: tcp://buildkit.example.com:1234
steps:
  - name: build and push
    secrets: [BUILDKIT_CA, BUILDKIT_CERT, BUILDKIT_KEY, REGISTRY_PASSWORD]
    run: |
      keys=$(mktemp -d)
      printf '%s\n' "$BUILDKIT_CA" >"$keys/ca.pem"
      printf '%s\n' "$BUILDKIT_CERT" >"$keys/cert.pem"
      printf '%s\n' "$BUILDKIT_KEY" >"$keys/key.pem"
      login=$(printf %s "$REGISTRY_USER:$REGISTRY_PASSWORD" | base64 | tr -d '\n')
      printf '{"auths": {"%s": {"auth": "%s"}}}' "${IMAGE%%/*}" "$login" >"$keys/config.json"
      DOCKER_CONFIG=$keys buildctl --tlsdir "$keys" build --frontend dockerfile.v0 \
        --local context=. --local dockerfile=. \
        --output "type=image,name=$IMAGE:$NODEWELL_RUN_SHA,push=true"
