# shellcheck shell=sh
# Loaded into each shell of a sandbox. Only built-ins, since an image need have nothing but sh and tar.

# read_process PID: sets _state, _parent, _group and _started.
read_process() {
  _stat=
  { while read -r _line; do _stat=$_line; done <"/proc/$1/stat"; } 2>/dev/null
  # shellcheck disable=SC2086 # splits into fields, which follow the name's last parenthesis
  set -- ${_stat##*) }
  _state=${1:-Z} _parent=${2:-0} _group=${3:-0} _started=${20:-0}
}

# find_step SESSION-PID TAG: sets _found to the step's processes. A process is the step's if it
# carries the tag, descends from one that does, or has no tag and is in the session's group. With
# _adopter set, so is a child of that process that has no tag.
find_step() {
  read_process "$1"
  _since=$_started _found=' '
  for _path in /proc/[0-9]*; do
    _pid=${_path#/proc/}
    read_process "$_pid"
    if [ "$_state" = Z ] || [ "$_started" -lt "$_since" ] || [ "$_pid" = "$1" ]; then continue; fi
    _variables=
    {
      while read -r _line || [ -n "$_line" ]; do
        _variables=$_variables$_line _line=
      done <"$_path/environ"
    } 2>/dev/null
    case $_found in *" $_parent "*) _variables=NODEWELL_STEP_TAG=$2 ;; esac
    case $_variables in
      *"NODEWELL_STEP_TAG=$2"*) _found="$_found$_pid " ;;
      *NODEWELL_STEP_TAG=*) ;;
      *) if [ "$_group" = "$1" ] || [ "$_parent" = "${_adopter:-}" ]; then _found="$_found$_pid "; fi ;;
    esac
  done
}

# signal_step SESSION-PID TAG SIGNAL: fails if the step has no process left.
signal_step() {
  find_step "$1" "$2"
  [ "$_found" != ' ' ] || return 1
  # shellcheck disable=SC2086 # a list of process ids
  kill -s "$3" $_found 2>/dev/null || :
}

# kill_step SESSION-PID TAG: stops them first, so that none forks between the search and the kill.
kill_step() {
  _rounds=0
  while [ $((_rounds += 1)) -le 50 ] && signal_step "$1" "$2" STOP; do
    signal_step "$1" "$2" KILL
  done
}
