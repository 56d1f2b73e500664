#!/usr/bin/env bash
# Builds the tests' stand-ins for the official Redis and PostgreSQL images, from this machine's Debian packages.
set -euo pipefail

postgres=$(printf '%s\n' /usr/lib/postgresql/*/bin/initdb | sort -V | tail -n 1)
postgres=${postgres%/bin/initdb}
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"
umask 022

programs=(/bin/{bash,sh} /usr/bin/{id,locale,redis-server,sleep,sort} "$postgres"/bin/{initdb,postgres})
mapfile -t modules < <(find "$postgres/lib" -maxdepth 1 -name '*.so' ! -name 'llvmjit*')
mapfile -t libraries < <(ldd "${programs[@]}" "${modules[@]}" | grep -o '/[^ ]* (' | tr -d ' (' | sort -u)
cp --parents --dereference "${programs[@]}" "${modules[@]}" "${libraries[@]}" "$root"
cp --parents --recursive /usr/share/postgresql /usr/share/zoneinfo "$root"
install -D "$(dirname "$0")/../auditor/sandbox/postgres_entrypoint.sh" "$root/usr/bin/entrypoint"
mkdir -p "$root"/{data,etc,run,tmp,var/lib/postgresql/data}
printf '%s\n' root:x:0:0::/:/bin/sh daemon:x:1:1::/:/bin/sh >"$root/etc/passwd"

import() { tar -C "$root" --owner 0 --group 0 -c . | docker import "${@:2}" - "readiness-audit-test-$1" >/dev/null; }
import redis -c 'VOLUME /data' -c 'WORKDIR /data' -c 'CMD ["redis-server"]'
import postgres -c 'VOLUME /var/lib/postgresql/data' -c 'ENV PGDATA=/var/lib/postgresql/data' \
    -c 'ENTRYPOINT ["entrypoint"]' -c 'CMD ["postgres"]'
