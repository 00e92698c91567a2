#!/usr/bin/env bash
# Usage: hack/tools.sh PROGRAM...
#
# Puts each program that is not on PATH into .tools/bin, in a pinned version. It comes from conda-forge if micromamba,
# mamba or conda can fetch it, and otherwise from its project's release files, checked against the SHA-256 digest that
# is published beside them. The variables that end in _RELEASES can name a mirror of those files.
#
# What conda-forge lacks is first sought in the system's apt sources, in their version. That needs no root.
set -euo pipefail

readonly ETCD_VERSION=3.4.16 KUBERNETES_VERSION=1.34.3 SHELLCHECK_VERSION=0.11.0
readonly HELM_VERSION=4.2.0 PROMETHEUS_VERSION=2.42.0 MOSQUITTO_VERSION=2.0.20 NODE_VERSION=20.20.2
readonly BUBBLEWRAP_VERSION=0.11.1 CRANE_VERSION=0.21.6
: "${ETCD_RELEASES:=https://github.com/etcd-io/etcd/releases/download}"
: "${KUBERNETES_RELEASES:=https://dl.k8s.io/release}"
: "${CRANE_RELEASES:=https://github.com/google/go-containerregistry/releases/download}"
: "${HELM_RELEASES:=https://get.helm.sh}"
: "${PROMETHEUS_RELEASES:=https://github.com/prometheus/prometheus/releases/download}"

tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"

fail() {
  echo "hack/tools.sh: $*" >&2
  exit 1
}

package_of() {
  case $1 in
    etcd | etcdctl) echo "etcd=$ETCD_VERSION" ;;
    kube-apiserver | kube-controller-manager) echo "kubernetes-server=$KUBERNETES_VERSION" ;;
    kubectl) echo "kubernetes-client=$KUBERNETES_VERSION" ;;
    helm) echo "kubernetes-helm=$HELM_VERSION" ;;
    bwrap) echo "bubblewrap=$BUBBLEWRAP_VERSION" ;;
    crane) echo "crane=$CRANE_VERSION" ;;
    mosquitto*) echo "mosquitto=$MOSQUITTO_VERSION" ;;
    node | npm) echo "nodejs=$NODE_VERSION" ;;
    shellcheck) echo "shellcheck=$SHELLCHECK_VERSION" ;;
    *) fail "there is no pinned version of $1" ;;
  esac
}

# Each package gets an environment of its own, which counts only once it is marked complete.
from_conda() {
  local program=$1 package=$2 installer bin=bin
  local prefix="$tools/${package/=/-}"
  for installer in micromamba mamba conda; do
    if [[ ! -e $prefix/.complete ]] && command -v "$installer" >/dev/null; then
      echo "Installing $package from conda-forge with $installer"
      rm -rf "$prefix"
      "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package" \
        >/dev/null && touch "$prefix/.complete"
    fi
  done
  [[ ! -x $prefix/sbin/$program ]] || bin=sbin
  [[ -e $prefix/.complete && -x $prefix/$bin/$program ]] &&
    ln -sf "../${prefix##*/}/$bin/$program" "$tools/bin/$program"
}

# Runs apt-get with its package lists in the scratch directory, because the system's may be missing or old.
scratch_apt() {
  local apt="$scratch/apt"
  local options=(-qq -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt/cache" -o "APT::Sandbox::User=$(id -un)")
  command -v apt-get >/dev/null || return 1
  if [[ ! -d $apt/lists ]]; then
    mkdir -p "$apt/lists/partial" "$apt/cache/archives/partial"
    apt-get "${options[@]}" update || return 1
  fi
  apt-get "${options[@]}" "$@"
}

# Unpacks the first of the packages that holds the program.
from_debian() {
  local program=$1 package apt="$scratch/apt"
  shift
  mkdir -p "$apt"
  for package in "$@"; do
    if [[ ! -d $apt/$package ]]; then
      echo "Unpacking $package from apt"
      (cd "$apt" && scratch_apt download "$package" && dpkg-deb -x "$package"_*.deb "$package") || continue
    fi
    [[ -x $apt/$package/usr/bin/$program ]] && mv "$apt/$package/usr/bin/$program" "$tools/bin/$program" && return
  done
  return 1
}

# Unpacks Debian's Chromium and its driver, with the libraries that the system lacks, and writes a script for each.
chromium_from_debian() {
  local prefix="$tools/chromium" archive program
  echo "Unpacking Chromium from apt"
  scratch_apt install --download-only --reinstall --no-install-recommends -o Debug::NoLocking=1 \
    chromium chromium-common chromium-driver || return 1
  rm -rf "$prefix"
  for archive in "$scratch"/apt/cache/archives/*.deb; do
    dpkg-deb -x "$archive" "$prefix" || return 1
  done
  for program in lib/chromium/chromium bin/chromedriver; do
    cat >"$tools/bin/${program##*/}" <<SCRIPT
#!/bin/sh
prefix=\$(dirname "\$0")/../chromium lib=lib/$(uname -m)-linux-gnu
export LD_LIBRARY_PATH="\$prefix/\$lib:\$prefix/usr/\$lib:\$prefix/usr/\$lib/pulseaudio"
exec "\$prefix/usr/$program" "\$@"
SCRIPT
    chmod +x "$tools/bin/${program##*/}"
  done
}

download() {
  local url=$1 file=$2
  if command -v curl >/dev/null; then
    curl --fail --silent --show-error --location --retry 2 --connect-timeout 20 --output "$file" "$url"
  else
    wget --quiet --tries 3 --timeout 20 --output-document "$file" "$url"
  fi || fail "cannot download $url; check the network, or install micromamba, or put the program on PATH"
}

# The digest file holds one digest, or a line with a digest and a name for each file.
download_checked() {
  local url=$1 digests_url=$2 file=$3 wanted actual
  echo "Downloading $url"
  download "$digests_url" "$scratch/digests"
  download "$url" "$file"
  wanted=$(awk -v name="${url##*/}" 'NF == 1 || $2 == name { print $1; exit }' "$scratch/digests")
  actual=$(sha256sum <"$file")
  [[ $wanted == "${actual%% *}" ]] || fail "$url does not have the digest that $digests_url gives"
}

from_release() {
  local program=$1 arch
  case "$(uname -sm)" in
    "Linux x86_64") arch=amd64 ;;
    "Linux aarch64") arch=arm64 ;;
    *) fail "cannot install $program on $(uname -sm) without conda-forge; put it on PATH" ;;
  esac
  case $program in
    etcd | etcdctl)
      local release="$ETCD_RELEASES/v$ETCD_VERSION" folder="etcd-v$ETCD_VERSION-linux-$arch"
      download_checked "$release/$folder.tar.gz" "$release/SHA256SUMS" "$scratch/etcd.tar.gz"
      tar -xzOf "$scratch/etcd.tar.gz" "$folder/$program" >"$scratch/$program"
      ;;
    helm)
      local url="$HELM_RELEASES/helm-v$HELM_VERSION-linux-$arch.tar.gz"
      download_checked "$url" "$url.sha256sum" "$scratch/helm.tar.gz"
      tar -xzOf "$scratch/helm.tar.gz" "linux-$arch/helm" >"$scratch/helm"
      ;;
    prometheus | promtool)
      local release="$PROMETHEUS_RELEASES/v$PROMETHEUS_VERSION" folder="prometheus-$PROMETHEUS_VERSION.linux-$arch"
      [[ -e $scratch/prometheus.tar.gz ]] ||
        download_checked "$release/$folder.tar.gz" "$release/sha256sums.txt" "$scratch/prometheus.tar.gz"
      tar -xzOf "$scratch/prometheus.tar.gz" "$folder/$program" >"$scratch/$program"
      ;;
    crane)
      local release="$CRANE_RELEASES/v$CRANE_VERSION" file="go-containerregistry_Linux_${arch/amd64/x86_64}.tar.gz"
      download_checked "$release/$file" "$release/checksums.txt" "$scratch/crane.tar.gz"
      tar -xzOf "$scratch/crane.tar.gz" crane >"$scratch/crane"
      ;;
    kube*)
      local url="$KUBERNETES_RELEASES/v$KUBERNETES_VERSION/bin/linux/$arch/$program"
      download_checked "$url" "$url.sha256" "$scratch/$program"
      ;;
    *) fail "cannot install $program without conda-forge; install micromamba, or put $program on PATH" ;;
  esac
  chmod +x "$scratch/$program"
  mv "$scratch/$program" "$tools/bin/$program"
}

missing=()
for program in "$@"; do
  PATH="$PATH:$tools/bin" command -v "$program" >/dev/null || missing+=("$program")
done
((${#missing[@]} > 0)) || exit 0

mkdir -p "$tools/bin"
scratch=$(mktemp -d "$tools/download.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
for program in "${missing[@]}"; do
  case $program in
    chromium | chromedriver)
      [[ -e $tools/bin/$program ]] || chromium_from_debian ||
        fail "cannot install $program without Debian's packages; put chromium and chromedriver on PATH"
      ;;
    bwrap) from_conda bwrap "$(package_of bwrap)" || from_debian bwrap bubblewrap || from_release bwrap ;;
    prometheus | promtool) from_debian "$program" prometheus promtool || from_release "$program" ;;
    *)
      package=$(package_of "$program")
      from_conda "$program" "$package" || from_release "$program"
      ;;
  esac
done
