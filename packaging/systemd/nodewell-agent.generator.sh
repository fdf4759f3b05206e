#!/bin/sh
# Gives nodewell-agent.service the kernel's log on a host that has one. In a container that has
# none, a drop-in that was always there would keep the agent from starting.
set -eu

# Some containers link /dev/kmsg to their console.
[ "$(stat -L -c %t:%T /dev/kmsg 2>/dev/null)" = 1:b ] || exit 0
(true </dev/kmsg) 2>/dev/null || exit 0
mkdir -p "$1/nodewell-agent.service.d"
ln -sf /usr/share/nodewell-agent/kernel-log.conf "$1/nodewell-agent.service.d/kernel-log.conf"
