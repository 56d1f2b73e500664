#!/bin/bash
# Makes a PostgreSQL cluster in $PGDATA from the variables of the official image, and runs its arguments.
set -eo pipefail

for folder in $(printf '%s\n' /usr/lib/postgresql/*/bin /usr/pgsql-*/bin | sort -V); do
    [[ ! -x $folder/initdb ]] || PATH=$folder:$PATH
done
hash initdb postgres
user=${POSTGRES_USER:-postgres}
database=${POSTGRES_DB:-$user}
read -ra options <<<"$POSTGRES_INITDB_ARGS"
[[ -z $POSTGRES_PASSWORD ]] || options+=(--pwfile /dev/fd/3)
TZ=UTC initdb --username "$user" --encoding UTF8 --auth-local trust "${options[@]}" 3<<<"$POSTGRES_PASSWORD" >/dev/null
# With these it keeps nothing outside its own folder.
printf '%s\n' "unix_socket_directories = ''" 'dynamic_shared_memory_type = mmap' >>"$PGDATA/postgresql.conf"
[[ $database == postgres ]] || postgres --single postgres <<<"CREATE DATABASE \"${database//\"/\"\"}\"" >/dev/null
exec "$@"
