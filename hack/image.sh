#!/usr/bin/env bash
# Usage: hack/image.sh BINARY ARCHIVE [REPOSITORY[:TAG]]
#
# Packs the binary, this machine's C library and root certificates into an OCI archive, and pushes the image to the
# repository if one is named. The tag is the binary's version unless one is named too. The same files give the same
# digest. CA_BUNDLE names a PEM file to take in place of Mozilla's roots.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C
# The image has neither, so the libraries must be found without them.
unset LD_LIBRARY_PATH LD_PRELOAD

fail() {
  echo "hack/image.sh: $*" >&2
  exit 1
}

(($# == 2 || $# == 3)) || fail "usage: hack/image.sh BINARY ARCHIVE [REPOSITORY[:TAG]]"
binary=$(realpath -m "$1") archive=$2 destination=${3:-}
[[ $("$binary" --version) =~ ^flotilla\ ([0-9A-Za-z.-]+)$ ]] || fail "$1 is not a flotilla that runs on this machine"
version=${BASH_REMATCH[1]}

case "$(uname -sm)" in
  "Linux x86_64") arch=amd64 ;;
  "Linux aarch64") arch=arm64 ;;
  *) fail "cannot build an image on $(uname -sm); that takes Linux on x86_64 or aarch64" ;;
esac
# Older versions resolve names through libraries that ldd does not list.
[[ $(getconf GNU_LIBC_VERSION) =~ ^glibc\ 2\.([0-9]+) && ${BASH_REMATCH[1]} -ge 34 ]] ||
  fail "the image takes this machine's C library, which must be glibc 2.34 or later"

# Not the machine's own bundle, which also holds the authorities that its owner has added.
roots=(/usr/share/ca-certificates/mozilla/*.crt)
[[ -z ${CA_BUNDLE:-} ]] || roots=("$CA_BUNDLE")
grep -qs 'BEGIN CERTIFICATE' "${roots[0]}" || fail "no certificate in ${roots[0]}; set CA_BUNDLE to a PEM file of roots"
! grep -q 'PRIVATE KEY' "${roots[@]}" || fail "${roots[0]} holds a private key, which must not go into an image"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
root=$scratch/root layout=$scratch/layout
mkdir -p "$root"/{etc/ssl/certs,tmp} "$layout/blobs/sha256"

install -D "$binary" "$root/usr/local/bin/flotilla"
ldd "$binary" | { grep -o '/[^ ]*' || true; } | while read -r library; do install -D "$library" "$root$library"; done
awk 1 "${roots[@]}" >"$root/etc/ssl/certs/ca-certificates.crt"
echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
echo 'nonroot:x:65532:65532::/:/sbin/nologin' >"$root/etc/passwd"
echo 'nonroot:x:65532:' >"$root/etc/group"
chmod -R u=rwX,go=rX,a-s "$root"
chmod 1777 "$root/tmp"

# Writes a tar of a directory that says nothing of when or by whom it was made.
pack() {
  tar --create --format=ustar --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner "$@" .
}

digest() {
  echo "sha256:$(sha256sum <"$1" | cut -d ' ' -f 1)"
}

# Stores its input in the layout, and prints the fields of a descriptor with the media type that ends in $1.
blob() {
  local sum
  cat >"$scratch/blob"
  sum=$(digest "$scratch/blob")
  printf '"mediaType":"application/vnd.oci.image.%s","digest":"%s","size":%d' "$1" "$sum" "$(wc -c <"$scratch/blob")"
  mv "$scratch/blob" "$layout/blobs/${sum/://}"
}

pack --directory="$root" >"$scratch/layer.tar"
layer=$(gzip --no-name <"$scratch/layer.tar" | blob layer.v1.tar+gzip)
config=$(blob config.v1+json <<JSON
{"architecture":"$arch","os":"linux","rootfs":{"type":"layers","diff_ids":["$(digest "$scratch/layer.tar")"]},
 "created":"1970-01-01T00:00:00Z","history":[{"created":"1970-01-01T00:00:00Z","created_by":"hack/image.sh"}],
 "config":{"User":"65532:65532","Env":["PATH=/usr/local/bin"],"Entrypoint":["flotilla"],"WorkingDir":"/",
  "Labels":{"org.opencontainers.image.title":"flotilla","org.opencontainers.image.version":"$version"}}}
JSON
)
manifest=$(blob manifest.v1+json <<JSON
{"schemaVersion":2,"mediaType":"application/vnd.oci.image.manifest.v1+json","config":{$config},"layers":[{$layer}]}
JSON
)
cat >"$layout/index.json" <<JSON
{"schemaVersion":2,"manifests":[{$manifest,"annotations":{"org.opencontainers.image.ref.name":"$version"}}]}
JSON
echo '{"imageLayoutVersion":"1.0.0"}' >"$layout/oci-layout"

mkdir -p "$(dirname "$archive")"
pack --directory="$layout" --mode=u=rwX,go=rX,a-s >"$archive"
echo "Wrote $archive, $(wc -c <"$archive" | numfmt --to=iec-i --suffix=B)"

if [[ $destination ]]; then
  [[ ${destination##*/} == *:* ]] || destination+=:$version
  crane push "$layout" "$destination"
fi
