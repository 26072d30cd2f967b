# shellcheck shell=bash
# Defines install_tools, which puts the checks' tools on PATH. It needs no root.

conda_packages=(
  actionlint=1.7.12
  buf=1.66.0
  etcd=3.4.16
  golangci-lint=2.12.2
  kubernetes-client=1.34.3
  kubernetes-helm=4.2.0
  kubernetes-server=1.34.3
  shellcheck=0.10.0
)

install_tools() {
  local root=${CI_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/hcloud-autoscaler-ci}
  # A change of pins gets a new folder, so no old version lingers.
  local prefix
  prefix=$root/$(cksum <<<"${conda_packages[*]}" | cut -d' ' -f1)
  [[ -e $prefix/.complete ]] || install_conda_packages "$prefix" || return
  export PATH=$prefix/bin:$PATH
  command -v promtool >/dev/null || install_promtool "$prefix/bin"
}

install_conda_packages() {
  if ! command -v micromamba >/dev/null; then
    echo "error: micromamba is not on PATH. Install it, so that it can fetch: ${conda_packages[*]}" >&2
    return 1
  fi
  rm -rf "$1"
  micromamba create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${conda_packages[@]}" &&
    touch "$1/.complete"
}

# conda-forge has no promtool. The Debian package is only unpacked, because
# installing it would start a Prometheus server.
install_promtool() (
  set -e
  if ! command -v apt-get >/dev/null; then
    echo "error: promtool is not on PATH, and there is no apt-get to fetch it with" >&2
    exit 1
  fi
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  mkdir -p lists/partial cache
  apt=(-qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)")
  apt-get "${apt[@]}" update
  # From Debian 13 and Ubuntu 24.04 it is a package of its own.
  apt-get "${apt[@]}" download promtool 2>/dev/null || apt-get "${apt[@]}" download prometheus
  dpkg-deb --extract ./*.deb .
  install usr/bin/promtool "$1/"
)
