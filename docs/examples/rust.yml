image: rust:1.95
cache: [target, .cargo-home]
resources: {cpu: 4, memory: 8GiB}
steps:
  - name: set up
    run: |
      echo "CARGO_HOME=$PWD/.cargo-home" >> "$NODEWELL_RUN_ENV"
      cargo clippy --version || rustup component add clippy rustfmt
  - run: cargo fmt --all --check
  - run: cargo clippy --locked --all-targets -- -D warnings
    if: "!cancelled()"
  - run: cargo test --locked
    if: "!cancelled()"
