#!/usr/bin/env bash
# Gives a Debian or Ubuntu machine what the tests need. It does only what is missing, so it can be run again.
set -euo pipefail

image=readiness-audit-test
image_packages=python3,python3-venv,python3-pip,python-is-python3,git,curl,ca-certificates,procps,nodejs,npm
PATH=$PATH:/usr/sbin:/sbin

has() { command -v "$1" >/dev/null; }
as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }
engine_answers() { docker info >/dev/null 2>&1; }
image_exists() { docker image inspect "$image" >/dev/null 2>&1; }
fail() { echo "$1" >&2; exit 1; }

install_packages() {
    local wanted=()
    has bwrap || wanted+=(bubblewrap)
    has git || wanted+=(git)
    has curl || wanted+=(curl)
    has pgrep || wanted+=(procps)
    has node || wanted+=(nodejs)
    has npm || wanted+=(npm)
    has go || wanted+=(golang-go)
    has cc || wanted+=(gcc libc6-dev)
    # Debian 12's plain `cargo` is too old for a sparse registry.
    if ! has cargo; then
        grep -qs '^12\.' /etc/debian_version && wanted+=(cargo-web rustc-web) || wanted+=(cargo rustc)
    fi
    has chromium || has chromium-browser || wanted+=(chromium)
    # A docker client says nothing about an engine.
    if ! engine_answers; then
        has dockerd || wanted+=(docker.io)
        has iptables || wanted+=(iptables)
    fi
    if ! image_exists; then
        has mmdebstrap || wanted+=(mmdebstrap)
        [[ -e /usr/share/keyrings/debian-archive-keyring.gpg ]] || wanted+=(debian-archive-keyring)
    fi
    ((${#wanted[@]})) || return 0
    has apt-get || fail "This script needs apt-get. Install these yourself, then run it again: ${wanted[*]}"
    echo "Installing with apt-get: ${wanted[*]}"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${wanted[@]}"
}

install_services() {
    local wanted=()
    has redis-server || wanted+=(redis-server)
    compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || wanted+=(postgresql)
    ((${#wanted[@]})) || return 0
    has apt-get || fail "This script needs apt-get. Install these yourself, then run it again: ${wanted[*]}"
    echo "Installing with apt-get: ${wanted[*]}"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${wanted[@]}"
    # Debian starts what it installs, and again at each boot. The tests need only the programs.
    for daemon in "${wanted[@]}"; do
        as_root service "$daemon" stop >/dev/null
        as_root update-rc.d "$daemon" disable
    done
}

build_service_images() {
    docker image inspect "$image-redis" "$image-postgres" >/dev/null 2>&1 || "$(dirname "$0")/build-service-images.sh"
}

start_engine() {
    engine_answers && return
    local log=/var/log/dockerd.log
    if ! as_root docker info >/dev/null 2>&1; then
        echo "Starting the Docker engine"
        if [[ -d /run/systemd/system ]]; then
            as_root systemctl start docker
        else
            as_root sh -c "setsid dockerd >$log 2>&1 </dev/null &"
        fi
        for _ in {1..60}; do
            as_root docker info >/dev/null 2>&1 && break
            sleep 1
        done
    fi
    as_root docker info >/dev/null 2>&1 || fail "The Docker engine did not start. See $log, or journalctl -u docker."
    engine_answers || fail "The engine runs, but $(id -un) may not use it. Join the docker group and log in again."
}

build_image() {
    image_exists && return
    echo "Building the image $image (about a minute, 480 MB)"
    scratch=$(mktemp -d)
    trap 'as_root rm -rf "$scratch"' EXIT
    # Through a file, so that a build which fails halfway leaves no image.
    as_root mmdebstrap --quiet --variant=apt --include="$image_packages" bookworm "$scratch/root.tar"
    as_root cat "$scratch/root.tar" | docker import - "$image"
}

install_packages
install_services
start_engine
build_image
build_service_images
