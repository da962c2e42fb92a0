#!/bin/sh
# release.sh VERSION [OS/ARCH]... writes an archive for each platform, and SHA256SUMS,
# to dist/VERSION. It needs go, tar, zip and shasum or sha256sum.
set -eu
version=${1:?usage: deploy/release.sh VERSION [OS/ARCH]...}
shift
case $version in
  [!A-Za-z0-9]* | *[!A-Za-z0-9.+-]*) echo "VERSION must look like v1.2.3" >&2; exit 2 ;;
esac
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

cd "$(dirname "$0")/.."
out=$PWD/dist/$version
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out" "$work/common/completions"

sh deploy/build.sh "$version" "$work/native"
for pair in bash:datacall.bash zsh:_datacall fish:datacall.fish powershell:datacall.ps1; do
  "$work/native" completion "${pair%:*}" >"$work/common/completions/${pair#*:}"
done
cp -R README.md CHANGELOG.md docs "$work/common"
# The scripts and the Dockerfile are of no use without the source.
git ls-files deploy ':!*.go' ':!*.sh' ':!deploy/Dockerfile' ':!deploy/local' | tar -cf - -T - | tar -xf - -C "$work/common"

for platform; do
  os=${platform%/*} arch=${platform#*/}
  name=datacall_${version}_${os}_$arch
  cp -R "$work/common" "$work/$name"
  GOOS=$os GOARCH=$arch sh deploy/build.sh "$version" "$work/$name/"
  if [ "$os" = windows ]; then
    rm -f "$out/$name.zip"
    (cd "$work" && zip -qr "$out/$name.zip" "$name")
  else
    tar -czf "$out/$name.tar.gz" -C "$work" "$name"
  fi
done

cd "$out"
if command -v sha256sum >/dev/null; then sha256sum datacall_*; else shasum -a 256 datacall_*; fi >SHA256SUMS
cat SHA256SUMS
