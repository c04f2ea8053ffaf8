#!/usr/bin/env bash
# Installs what the container and browser tests need, as root, on a Debian machine with a Docker engine and no registry.
set -euo pipefail
cd "$(dirname "$0")/.."
export DEBIAN_FRONTEND=noninteractive

apt_install() { apt-get install -qq --no-install-recommends "$@" >/dev/null; }

install_tools() {
    apt_install chromium chromium-driver fonts-dejavu-core busybox-static protobuf-compiler
    if ! docker compose version 2>/dev/null; then # Debian's own is the old docker-compose
        local prefix
        prefix=$(mktemp -d)
        micromamba create --quiet --yes --prefix "$prefix/env" --no-deps --override-channels --channel conda-forge docker-compose
        install -D "$prefix/env/bin/docker-compose" /usr/local/lib/docker/cli-plugins/docker-compose
        rm -rf "$prefix"
    fi
}

apt-get update -qq
apt_install mmdebstrap
install_tools &
scripts/stand-ins.sh
wait $!

docker run --rm --network none --entrypoint busybox oversight-stand-in/prometheus cat /usr/bin/promtool >/usr/local/bin/promtool
chmod +x /usr/local/bin/promtool
