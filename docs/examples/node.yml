matrix:
  NODE: [22, 24]
fail_fast: true
image: node:${{ matrix.NODE }}
cache: [web/.npm]
steps:
  - run: npm ci --cache=.npm --no-audit
    working_directory: web
  - run: npm run --if-present lint
    working_directory: web
    continue_on_error: true
  - run: npm test
    working_directory: web
