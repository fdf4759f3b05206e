#!/usr/bin/env bash
# Lints and type-checks the Python of the labs.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=tests/labs/common.sh
source tests/labs/common.sh

need_python
export PATH=$LAB_CACHE/python/bin:$PATH
mapfile -t files < <(git ls-files '*.py')
ruff format --no-cache --check --line-length 100 "${files[@]}"
ruff check --no-cache --extend-select ANN,B,I,UP --ignore ANN401 "${files[@]}"
mypy --strict --cache-dir /dev/null "${files[@]}"
