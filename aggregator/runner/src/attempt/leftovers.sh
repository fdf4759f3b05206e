# shellcheck shell=sh disable=SC2154 # functions.sh sets _state and _parent
# Ends all that steps have started in a container. Only built-ins, as in functions.sh.

# read_arguments PID: sets _arguments, with nothing between them.
read_arguments() {
  _arguments=
  {
    while read -r _line || [ -n "$_line" ]; do
      _arguments=$_arguments$_line _line=
    done <"/proc/$1/cmdline"
  } 2>/dev/null
}

# kill_leftovers SESSION-PID FIRST-SCRIPT: kills every process but the first and this one, and sets
# _leftovers to those that steps left. It fails unless the first process runs FIRST-SCRIPT, which
# shows that the container has its processes to itself.
kill_leftovers() {
  read_arguments 1
  _first=$_arguments _leftovers=
  case $_first in *"$2"*) ;; *) return 1 ;; esac
  # The kernel signals them all at once, so none gets away by forking.
  kill -STOP -1
  for _path in /proc/[0-9]*; do
    _pid=${_path#/proc/}
    case $_pid in 1 | "$$" | "$1") continue ;; esac
    read_process "$_pid"
    read_arguments "$_pid"
    # The first process has a child that waits for it, and starts another.
    [ "$_state" = Z ] || [ "$_parent $_arguments" = "1 $_first" ] || _leftovers="$_leftovers $_pid"
  done
  kill -KILL -1
  return 0
}

# count_dying SESSION-PID: sets _dying to how many of those killed are not dead yet.
count_dying() {
  _dying=0
  for _pid in "$1" $_leftovers; do
    read_process "$_pid"
    [ "$_state" = Z ] || _dying=$((_dying + 1))
  done
}
