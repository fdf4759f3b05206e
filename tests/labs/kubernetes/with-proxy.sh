#!/usr/bin/env bash
# Runs a command in the cluster's network, with an HTTP proxy there at $LAB_PROXY.
set -euo pipefail

export LAB_PROXY=http://10.77.0.1:3128
printf '%s\n' 'Listen 10.77.0.1' 'Port 3128' 'MaxClients 1000' 'Timeout 600' 'LogLevel Warning' >"$LAB_DIR/proxy.conf"
tinyproxy -d -c "$LAB_DIR/proxy.conf" >"$LAB_DIR/logs/proxy.log" 2>&1 &
proxy=$!
trap 'kill -s KILL "$proxy"' EXIT
until ss -Hltn 'sport = 3128' | grep -q .; do
  kill -0 "$proxy"
  sleep 0.1
done
"$@"
