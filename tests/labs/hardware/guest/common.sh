# shellcheck shell=sh
# What the guest's scripts share. Each leaves its findings in /out, for the tests to judge.

as_user() {
  /usr/local/bin/setpriv --reuid 1000 --regid 1000 --clear-groups "$@"
}

# keep NAME CMD...: saves the command's output as NAME, and its exit status as NAME.status.
keep() {
  name=$1
  shift
  status=0
  "$@" >"$name" || status=$?
  echo "$status" >"$name.status"
}

# report NAME FLAG...: the report of an ordinary user.
report() {
  name=$1
  shift
  keep "$name.json" as_user nodewell-agent report --format json "$@"
}

# await CMD...: until it succeeds, for two minutes at most.
await() {
  deadline=$(($(date +%s) + 120))
  while [ "$(date +%s)" -lt "$deadline" ]; do
    if "$@" >/dev/null 2>&1; then return; fi
    sleep 0.1
  done
  echo "gave up waiting for: $*"
  exit 1
}

seconds_since_boot() {
  cut -d ' ' -f 1 /proc/uptime
}
