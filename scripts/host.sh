#!/bin/sh
# Runs one of the organiser's commands in the runner's container, as in `scripts/host.sh backup > backup.tar`.
set -eu

# The output may hold tokens or the secret key. The container cannot see the file that it goes to, so this protects it.
if [ -f /dev/fd/1 ]; then chmod 600 /dev/fd/1; fi

# Nor can it see a roster or a backup here, so that goes in on standard input.
case "${1-}" in
enrol | restore)
    previous='' file=''
    for word; do
        shift
        # The file is the first word that is not the command, an option or an option's value.
        case "$previous:$word" in
        :* | --by:* | --home:* | "$previous":-?*) ;;
        *) if [ -z "$file" ]; then file=$word word=-; fi ;;
        esac
        previous=${word:-empty}
        set -- "$@" "$word"
    done
    if [ "${file:--}" != - ]; then exec <"$file"; fi
    ;;
esac

cd "$(dirname "$0")/.."
if [ -n "$(docker compose ps --quiet --status running runner </dev/null)" ]; then
    exec docker compose exec -T runner oversight host "$@"
fi
exec docker compose run --rm --no-deps -T runner oversight host "$@"
