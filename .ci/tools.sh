# shellcheck shell=bash
# Defines install_tools, which puts the checks' tools on PATH. It needs no root, and
# for root it also puts the runtime of a real kubelet into E2E_NODE_TOOLS.

conda_packages=(
  actionlint=1.7.12
  buf=1.66.0
  etcd=3.4.16
  golangci-lint=2.12.2
  kubernetes-client=1.34.3
  kubernetes-helm=4.2.0
  kubernetes-server=1.34.3
  shellcheck=0.10.0
  talosctl=1.12.6
)

install_tools() {
  local root=${CI_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/hcloud-autoscaler-ci}
  # A change of pins gets a new folder, so no old version lingers.
  local prefix
  prefix=$root/$(cksum <<<"${conda_packages[*]}" | cut -d' ' -f1)
  [[ -e $prefix/.complete ]] || install_conda_packages "$prefix" || return
  export PATH=$prefix/bin:$PATH
  command -v promtool >/dev/null || install_promtool "$prefix/bin"
  command -v cloud-init >/dev/null || install_cloud_init "$prefix"
  # Only root can run a real kubelet, so nobody else needs its runtime.
  if ((EUID == 0)); then
    export E2E_NODE_TOOLS=$prefix/node-tools
    [[ -e $E2E_NODE_TOOLS/.complete ]] || install_node_tools "$E2E_NODE_TOOLS"
  fi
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

# conda-forge has no promtool.
install_promtool() (
  set -e
  enter_apt_folder promtool
  # From Debian 13 and Ubuntu 24.04 it is a package of its own.
  unpack promtool 2>/dev/null || unpack prometheus
  install usr/bin/promtool "$1/"
)

# conda-forge has no cloud-init, whose schema the examples are checked against. It runs
# on the machine's Python, with those of its libraries that the machine lacks.
install_cloud_init() (
  set -e
  enter_apt_folder cloud-init
  mkdir -p cache/archives/partial
  apt-get "${apt[@]}" -o Debug::NoLocking=true install --yes --download-only --no-install-recommends cloud-init
  for package in cache/archives/*.deb; do
    dpkg-deb --extract "$package" "$1/cloud-init"
  done
  cat >wrapper <<EOF
#!/bin/sh
PYTHONPATH='$1/cloud-init/usr/lib/python3/dist-packages' exec /usr/bin/python3 '$1/cloud-init/usr/bin/cloud-init' "\$@"
EOF
  install wrapper "$1/bin/cloud-init"
)

# These stay off PATH, where they would hide the machine's own containerd and bridge.
install_node_tools() (
  set -e
  enter_apt_folder containerd
  unpack containerd runc containernetworking-plugins busybox-static
  # The folder of busybox differs between releases.
  install -D -t "$1" usr/bin/{containerd,containerd-shim-runc-v2,ctr} usr/sbin/runc \
    usr/lib/cni/{bridge,host-local,loopback} "$(find . -path '*/bin/busybox' -type f)"
  touch "$1/.complete"
)

# Moves a subshell into a temporary folder with package lists of its own.
enter_apt_folder() {
  if ! command -v apt-get >/dev/null; then
    echo "error: there is no apt-get to fetch $1 with" >&2
    exit 1
  fi
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cd "$work" || exit
  mkdir -p lists/partial cache
  apt=(-qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)")
  apt-get "${apt[@]}" update
}

# Debian packages are only unpacked, because installing them would start their servers.
unpack() {
  apt-get "${apt[@]}" download "$@" || return
  local package
  for package in ./*.deb; do
    dpkg-deb --extract "$package" . || return
  done
}
