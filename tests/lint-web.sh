#!/usr/bin/env bash
# Lints and type-checks the dashboard's scripts and style sheets. Arguments go to `biome check`.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=tests/labs/common.sh
source tests/labs/common.sh

need_conda web tsc biome=2.4 typescript=5.9
export CONDA_PREFIX=$LAB_CACHE/web PATH=$LAB_CACHE/web/bin:$PATH
cd aggregator/app/src/dashboard/assets
biome check --error-on-warnings "$@" .
tsc --project jsconfig.json
