#!/usr/bin/env bash
# with-gitea.sh CMD...: runs CMD beside a new Gitea, with GITEA_URL and GITEA_ADMIN_TOKEN set,
# and GITEA_TRUSTED_KEY to an SSH key whose signatures it believes.
# It takes port 3000 of loopback, so call it inside a network namespace.
set -euo pipefail

home=$(mktemp -d /var/tmp/nodewell-gitea.XXXXXX)
export GITEA_URL=http://127.0.0.1:3000
export GITEA_TRUSTED_KEY=$home.key
ssh-keygen -q -t ed25519 -N '' -C '' -f "$GITEA_TRUSTED_KEY"
cat >"$home/app.ini" <<END
RUN_USER = nobody
WORK_PATH = $home
[server]
HTTP_ADDR = 127.0.0.1
ROOT_URL = $GITEA_URL/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[api]
; Small, so that a few pulls or statuses fill several pages.
MAX_RESPONSE_ITEMS = 3
[repository.signing]
TRUSTED_SSH_KEYS = $(cut -d ' ' -f 1,2 "$GITEA_TRUSTED_KEY.pub")
[webhook]
ALLOWED_HOST_LIST = loopback
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = warn
END
chown -R nobody "$home"

# Gitea refuses to run as root.
gitea=(setpriv --reuid=nobody --regid=nogroup --clear-groups env -i -C "$home" HOME="$home" USER=nobody
  PATH="$LAB_CACHE/gitea/bin:/usr/bin:/bin" gitea --config "$home/app.ini")
"${gitea[@]}" migrate >"$home/log"
created=$("${gitea[@]}" admin user create --username root --email root@example.com --admin \
  --random-password --must-change-password=false --access-token)
GITEA_ADMIN_TOKEN=$(grep -oE '\b[0-9a-f]{40}\b' <<<"$created")
export GITEA_ADMIN_TOKEN

"${gitea[@]}" web >>"$home/log" 2>&1 &
server=$!
trap 'kill -KILL "$server"; wait "$server" 2>/dev/null || true; rm -rf "$home" "$home".key*' EXIT
"$@" || { tail -n 30 "$home/log" >&2; exit 1; }
