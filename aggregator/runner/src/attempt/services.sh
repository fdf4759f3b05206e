# shellcheck shell=sh
# A sandbox's services share its network. Only built-ins, as in functions.sh.

# is_listening PORT: whether a TCP socket listens on the port, which is four hexadecimal digits.
is_listening() {
  for _table in /proc/net/tcp /proc/net/tcp6; do
    [ -r "$_table" ] || continue
    while read -r _ _local _ _tcp_state _; do
      case $_local:$_tcp_state in *":$1:0A") return 0 ;; esac
    done <"$_table"
  done
  return 1
}
