#!/usr/bin/env bash
# Makes stand-ins for the public base images, for a Debian host that has package mirrors but no container registry.
#
#   scripts/stand-ins.sh [python] [services] [prometheus]     (default: all; one that is up to date is skipped)
#
#   oversight-stand-in/python      for players: Python with the stock image's libraries
#   oversight-stand-in/services    for the services: Python with all that pyproject.toml asks for, as pinned
#   oversight-stand-in/prometheus  Prometheus and promtool, laid out like prom/prometheus
#
# It needs root, docker, mmdebstrap, micromamba and python3 (3.11 or later, with pip). On standard output it prints the
# settings that choose these images, as lines for an .env file.
set -euo pipefail
cd "$(dirname "$0")/.."
exec 3>&1 1>&2

python=3.14 # as in services/Dockerfile
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

requirements() {
    case $1 in
    python) grep -v '^#' benchmark/oversight_benchmark/players/sandbox/stock/requirements.txt ;;
    services) python3 -c '
import tomllib
project = tomllib.load(open("pyproject.toml", "rb"))
extra = project["project"]["optional-dependencies"]["dask"]
print(*project["project"]["dependencies"], *extra, *project["build-system"]["requires"], sep="\n")' ;;
    esac
}

# A C library and a shell, unpacked without running any package's scripts.
make_root() {
    if [ ! -d "$work/debian" ]; then
        mmdebstrap --quiet --variant=extract --skip=check/empty \
            --include=libc6,libc-bin,libstdc++6,libgomp1,dash,coreutils,base-files \
            "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$work/debian" - <<<"$(apt_sources)"
        rm -rf "$work"/debian/usr/share/{doc,info,locale,man} "$work"/debian/usr/lib/*/gconv "$work"/debian/var/{cache,lib}/apt
        printf 'root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n' >"$work/debian/etc/passwd"
        printf 'root:x:0:\nnogroup:x:65534:\n' >"$work/debian/etc/group"
    fi
    cp -a "$work/debian" "$1"
}

apt_sources() {
    # shellcheck disable=SC2016 # apt fills these in
    apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Created-By: Packages' 'Label: Debian' | sort -u
}

# Takes the image's name and root.
make_python() {
    local name=$1 root=$2 prefix=$2/opt/conda
    make_root "$root"
    micromamba create --quiet --yes --always-copy --no-pyc --prefix "$prefix" --relocate-prefix /opt/conda \
        --override-channels --channel conda-forge "python=$python" pip
    requirements "$name" | "$prefix/bin/python" -m pip install --quiet --no-compile --no-warn-script-location \
        --root-user-action=ignore --constraint services/constraints.txt --requirement /dev/stdin
    rm -rf "$prefix"/{include,conda-meta,man,share/{doc,info,man,terminfo}}
    find "$prefix" \( -name '*.a' -o -name tests -o -name __pycache__ \) -prune -exec rm -rf {} +
    # A read-only container cannot cache bytecode, and would compile every module at every start.
    "$prefix/bin/python" -m compileall -qq -j 0 -s "$root" -p / "$prefix/lib/python$python" || true
    changes=(--change 'ENV PATH=/opt/conda/bin:/usr/bin:/bin' --change 'CMD ["python"]')
}

make_prometheus() {
    local root=$1 package
    mkdir -p "$work/debs" "$root"/{bin,etc/prometheus,prometheus}
    (cd "$work/debs" && apt-get download -qq prometheus busybox-static libc6 2> >(grep -v unsandboxed >&2))
    for package in "$work"/debs/*.deb; do dpkg -x "$package" "$root"; done
    rm -rf "$root"/usr/share/{doc,man} "$root"/usr/lib/*/gconv
    ln -s /usr/bin/prometheus /usr/bin/promtool "$root/bin/"
    ln -s busybox "$root/bin/sh"
    ln -s busybox "$root/bin/wget"
    echo 'nobody:x:65534:65534::/:/bin/false' >"$root/etc/passwd"
    chown 65534:65534 "$root/prometheus"
    changes=(
        --change 'USER nobody' --change 'WORKDIR /prometheus' --change 'ENTRYPOINT ["/bin/prometheus"]'
        --change 'CMD ["--config.file=/etc/prometheus/prometheus.yml", "--storage.tsdb.path=/prometheus"]'
    )
}

declare -A setting=([python]=OVERSIGHT_PLAYER_BASE [services]=BASE_IMAGE [prometheus]=PROMETHEUS_IMAGE)
[ $# -gt 0 ] || set -- python services prometheus
for name in "$@"; do
    [ -n "${setting[$name]:-}" ] || { echo "error: there is no stand-in '$name'; choose from ${!setting[*]}"; exit 2; }
    image=oversight-stand-in/$name root=$work/$name
    recipe=$({ cat scripts/stand-ins.sh services/constraints.txt; requirements "$name"; } | sha256sum | cut -c1-16)
    if [ "$(docker image inspect --format '{{.Comment}}' "$image" 2>/dev/null)" != "$recipe" ]; then
        echo "Making $image"
        case $name in
        python | services) make_python "$name" "$root" ;;
        prometheus) make_prometheus "$root" ;;
        esac
        tar -C "$root" -c . | docker import --message "$recipe" "${changes[@]}" - "$image"
        rm -rf "$root"
    fi
    echo "${setting[$name]}=$image" >&3
done
