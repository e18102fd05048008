# The sandbox's tests on the kernel of Debian 12, in an emulated PC that has no network and no disk.

debian_kernel_packages=(qemu-system-x86 busybox-static cpio)
debian_kernel_tools=$PWD/build-debian-kernel

fetch_debian_kernel() {
  [[ ! -f $debian_kernel_tools/kernel ]] || return 0
  echo "dev: unpacking Debian's kernel into $debian_kernel_tools" >&2
  local newest
  archive_get "$debian_kernel_tools" deb amd64 download linux-image-cloud-amd64
  newest=$(dpkg-deb --field "$debian_kernel_tools"/linux-image-cloud-amd64_*.deb Depends)
  archive_get "$debian_kernel_tools" deb amd64 download "${newest%% *}"
  dpkg-deb --fsys-tarfile "$debian_kernel_tools/${newest%% *}"_*.deb |
    tar --extract --to-stdout --wildcards './boot/vmlinuz-*' >"$debian_kernel_tools/kernel.new"
  mv "$debian_kernel_tools"/kernel{.new,}
}

# pack_guest ROOT SUITES: each file is at the same path as here.
pack_guest() {
  local root=$1 programs libraries
  programs=("$PWD"/build/{bulkhead,tests/test-runtime,abi/bulkhead-helper}
    "$PWD"/build/tests/plugins/{counter,escaper,garbler,host-extension,probe,with-own-library}.so
    "$PWD"/build/tests/plugins/{nosy,risky,risky-threaded}.so
    "$PWD"/build/examples/{fetcher/fetcher,minimal-plugin/greeter}.so)
  mapfile -t libraries < <(ldd "${programs[@]}" | grep -o '/[^ ]* (' | cut -d' ' -f1 | sort -u)
  rm -rf "$root" && mkdir -p "$root"/{bin,dev,etc,proc,sys,tmp}
  cp --parents --dereference "${programs[@]}" "${libraries[@]}" "$PWD/docs/guides/sandbox.md" "$root"
  cp "$(command -v busybox)" "$root/bin"
  printf 'root:x:0:0::/:/bin/sh\nuser:x:1000:1000::/tmp:/bin/sh\n' >"$root/etc/passwd"
  printf '127.0.0.1 localhost\n::1 localhost\n' >"$root/etc/hosts"
  cp .ci/guest_init.sh "$root/init"
  printf 'BULKHEAD_SOURCE=%q\nSUITES=%q\n' "$PWD" "$2" >"$root/settings"
  chmod -R a+rX "$root"
  (cd "$root" && find . | cpio --quiet --create --format=newc --owner=0:0) >"$root.cpio"
}

# test_debian_kernel [SUITES]: as Boost.Test's --run_test takes them.
test_debian_kernel() {
  need "${debian_kernel_packages[@]}"
  prepare_tests build
  provide_for_tests build sandbox
  meson compile -C build product test-binaries test-runtime
  fetch_debian_kernel
  pack_guest "$debian_kernel_tools/root" "${1:-sandbox_*}"
  timeout 1200 qemu-system-x86_64 -accel tcg -cpu qemu64 -smp 2 -m 2G -nic none -no-reboot \
    -nodefaults -display none -serial stdio -append 'console=ttyS0 quiet panic=-1' \
    -kernel "$debian_kernel_tools/kernel" -initrd "$debian_kernel_tools/root.cpio" </dev/null |
    tr -d '\r' | tee "$debian_kernel_tools/log"
  grep -q '^guest: all passed' "$debian_kernel_tools/log"
}
