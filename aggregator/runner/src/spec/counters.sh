# shellcheck shell=sh
# Reads a container's own control group, with built-ins alone.

# read_value FILE: sets _value to its first word, or to nothing.
read_value() {
  _value=
  [ ! -r "$1" ] || read -r _value _ <"$1" || :
}

# read_keys FILE...: takes what is wanted from lines of a key and its values. A later line wins.
read_keys() {
  for _file; do
    [ -r "$_file" ] || continue
    while read -r _key _first _second _; do
      case $_key:$_first in
        usage_usec:*) _cpu=$_first ;;
        nr_periods:*) _periods=$_first ;;
        nr_throttled:*) _throttled=$_first ;;
        inactive_file:* | total_inactive_file:*) _inactive=$_first ;;
        oom_kill:*) _kills=$_first ;;
        oom:*) _ooms=$_first ;;
        *:Read) _read=$((${_read:-0} + _second)) ;;
        *:Write) _written=$((${_written:-0} + _second)) ;;
        *:rbytes=*)
          _read=$((${_read:-0} + ${_first#*=})) _written=$((${_written:-0} + ${_second#*=}))
          ;;
      esac
    done <"$_file"
  done
}

# read_counters FOLDER: sets _counters to numbers between commas, for cgroup v2 or v1.
read_counters() {
  _cpu='' _periods='' _throttled='' _inactive='' _kills='' _ooms='' _read='' _written=''
  # The root of a v2 hierarchy, which is the whole host, has no such file.
  if [ -r "$1/memory.current" ]; then
    read_keys "$1/cpu.stat" "$1/memory.stat" "$1/memory.events" "$1/io.stat"
    set -- "$1/memory.current" "$1/memory.peak" "$1/pids.current" "$1/memory.max"
  else
    read_value "$1/cpuacct/cpuacct.usage"
    _cpu=${_value%???}
    read_keys "$1/cpu/cpu.stat" "$1/memory/memory.stat" "$1/memory/memory.oom_control" \
      "$1/blkio/blkio.throttle.io_service_bytes"
    set -- "$1/memory/memory.usage_in_bytes" "$1/memory/memory.max_usage_in_bytes" \
      "$1/pids/pids.current" "$1/memory/memory.limit_in_bytes"
  fi
  _counters=$_cpu,$_periods,$_throttled
  read_value "$1"
  _counters=$_counters,$_value
  read_value "$2"
  _counters=$_counters,$_value,$_inactive,$_kills,$_ooms
  read_value "$3"
  _counters=$_counters,$_value,$_read,$_written
  read_value "$4"
  _counters=$_counters,$_value
}
