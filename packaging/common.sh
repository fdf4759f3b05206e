# shellcheck shell=sh
# What the packaging scripts share. Source it.

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Prints the comment at the top of the script.
usage() {
  sed -n '2,/^set /s/^# \{0,1\}//p' "$0" >&2
  exit 2
}

# choose_part agent|aggregator: sets the name of its program and user, its units, and its settings.
# shellcheck disable=SC2034 # the scripts read them
choose_part() {
  case $1 in
    agent)
      name=nodewell-agent
      enabled_units=nodewell-agent.service
      units=
      for dump in smart nvml platform; do units="$units nodewell-$dump-dump.timer nodewell-$dump-dump.service"; done
      units="$units $enabled_units"
      settings=agent.env
      ;;
    aggregator)
      name=nodewell
      enabled_units='nodewell-refresh-kubeconfig.timer nodewell.service'
      units="$enabled_units nodewell-refresh-kubeconfig.service"
      settings='nodewell.env nodewell.toml refresh.env'
      ;;
    *) usage ;;
  esac
}

# Sets the install paths, and refuses a place that would not work.
choose_place() {
  DESTDIR=${DESTDIR:-} PREFIX=${PREFIX:-/usr/local}
  UNITDIR=${UNITDIR:-$PREFIX/lib/systemd/system}
  case $PREFIX in
    /usr | /usr/local) ;;
    *) die "PREFIX must be /usr/local or /usr, where systemd looks" ;;
  esac
  [ -z "$DESTDIR" ] || return 0
  [ "$(id -u)" = 0 ] || die "run this as root, or set DESTDIR"
  if [ "$(dpkg-query -Wf '${db:Status-Status}' "$name" 2>/dev/null)" = installed ]; then
    die "the package $name is installed; use apt"
  fi
}

systemd_is_running() {
  [ -z "$DESTDIR" ] && [ -d /run/systemd/system ]
}

# identify PROGRAM: sets version and commit.
identify() {
  said=$("$1" --version) || die "cannot run $1"
  version=$(echo "$said" | sed -n 's/^[^ ]* \([^ ]*\) ([0-9a-f]*)$/\1/p')
  commit=$(echo "$said" | sed -n 's/.*(\([0-9a-f]\{12,\}\))$/\1/p')
  if [ -z "$version" ] || [ -z "$commit" ]; then
    die "$1 names no commit; build it in a git checkout, or with NODEWELL_COMMIT set"
  fi
}
