on:
  push: {}
  pull: {}
  schedule: {cron: "0 3 * * 1", timezone: Europe/Berlin}
matrix:
  PY: ["3.10", "3.13"]
image: python:${{ matrix.PY }}
cache: [.cache]
reports: {junit: [junit.xml]}
steps:
  - uses: ./.nodewell/steps/venv.yml
    with: {REQUIREMENTS: requirements-test.txt}
  - run: pytest --junit-xml=junit.xml
