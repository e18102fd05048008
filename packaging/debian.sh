#!/usr/bin/env bash
# Makes a Debian package of a build directory that has been built, and prints its path.
#
# usage: debian.sh BUILD_DIRECTORY OUTPUT_DIRECTORY
set -euo pipefail
umask 022
build=$(realpath "$1")
output=$(realpath "$2")
here=$(realpath "$(dirname "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# The tree can be moved, so it goes to /usr whatever prefix it was configured with.
meson install -C "$build" --no-rebuild --strip --quiet --destdir "$work/staged" >&2
command=$(find staged -path '*/bin/bulkhead')
mkdir -p package/DEBIAN debian
mv "${command%/bin/bulkhead}" package/usr
gzip -9n package/usr/share/man/man1/bulkhead.1
python3 -B "$here/notices.py" "$build" >package/usr/share/doc/bulkhead/THIRD-PARTY-NOTICES.txt
mv package/usr/share/zsh/{site-functions,vendor-completions} # where Debian's zsh looks

version=$(package/usr/bin/bulkhead --version | cut -d' ' -f2)
architecture=$(dpkg --print-architecture)
echo "libbulkhead ${version%%.*} bulkhead (>= $version)" >package/DEBIAN/shlibs
echo "activate-noawait ldconfig" >package/DEBIAN/triggers
(cd package && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)

# dpkg-shlibdeps wants to be run in a source package.
printf 'Source: bulkhead\n\nPackage: bulkhead\nArchitecture: any\n' >debian/control
mapfile -t binaries < <(find package/usr/bin package/usr/lib* -type f -executable)
depends=$(dpkg-shlibdeps -O -xbulkhead --warnings=0 "${binaries[@]}")

cat >package/DEBIAN/control <<TEXT
Package: bulkhead
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-Bulkhead} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk package/usr | cut -f1)
Depends: ${depends#shlibs:Depends=}
Suggests: gcc, g++, meson, pkg-config
Section: devel
Priority: optional
Description: embeddable plugin-host runtime
 Bulkhead boots a host's plugins, each with a quota of file descriptors, and
 keeps one plugin's trouble from the others. This package has the library, its
 headers, the bundled plugins and the bulkhead command.
TEXT

package=$output/bulkhead_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zgzip --build package "$package" >&2
echo "$package"
