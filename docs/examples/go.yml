on:
  push: {paths: ["**", "!docs", "!*.md"]}
  pull: {paths: ["**", "!docs", "!*.md"]}
matrix:
  GOARCH: [amd64, arm64]
image: golang:1.25
checkout: {depth: 1}
cache: [.cache]
artifacts: ["dist*"]
steps:
  - name: set up
    run: |
      echo "GOCACHE=$PWD/.cache/build" >> "$NODEWELL_RUN_ENV"
      echo "GOMODCACHE=$PWD/.cache/modules" >> "$NODEWELL_RUN_ENV"
      echo "GOFLAGS=-modcacherw" >> "$NODEWELL_RUN_ENV"
  - run: go vet ./...
  # Both cells build, and one runs the tests, for the node's own architecture.
  - run: GOARCH= go test ./...
    if: matrix.GOARCH == 'amd64'
  - run: go build -o dist/ ./...
