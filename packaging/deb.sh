#!/bin/bash
# deb.sh FOLDER: packs the program that is already built into FOLDER/kvit_VERSION_ARCHITECTURE.deb.
set -euo pipefail
umask 022
output=$(realpath "$1")
cd "$(dirname "$0")/.."

version=$(build/kvit --version)
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
root=$work/debian/kvit

make --old-file=all install DESTDIR="$root" PREFIX=/usr SYSTEMDDIR=/lib/systemd/system \
    ZSHDIR=/usr/share/zsh/vendor-completions
install -D --target-directory="$root/DEBIAN" packaging/debian/{postinst,prerm,postrm}
cp packaging/debian/control "$work/debian"
cd "$work"

cat >debian/changelog <<END
kvit (${version#kvit }) stable; urgency=medium

  * See CHANGELOG.md.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -R ${SOURCE_DATE_EPOCH:+-d "@$SOURCE_DATE_EPOCH"})
END
gzip -9n <debian/changelog >"$root/usr/share/doc/kvit/changelog.gz"
gzip -9n "$root/usr/share/man/man1/kvit.1"
strip --remove-section=.comment "$root/usr/bin/kvit"
(cd "$root" && find lib usr -type f -exec md5sum {} + | sort --key=2 >DEBIAN/md5sums)

dpkg-shlibdeps --warnings=0 "$root/usr/bin/kvit"
dpkg-gencontrol -P"$root"
dpkg-deb --root-owner-group --build "$root" "$output"
