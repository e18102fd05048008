# The cross build for 64-bit Arm Linux, and running its tests under qemu-user.

aarch64_packages=("${test_build_packages[@]}" g++-aarch64-linux-gnu qemu-user)

# Debian's arm64 packages of these are unpacked into a sysroot, with all that they depend on.
aarch64_libraries=(libuv1-dev libyaml-cpp-dev libsimdjson-dev libcli11-dev libfmt-dev libutfcpp-dev
  libpcre2-dev
  libboost-test1.74-dev libsqlite3-dev libcurl4-openssl-dev)

# The whole suite takes half an hour under qemu. CI boots the large home, with every bundled plugin
# and a helper, and runs the tests that depend on the processor and its system calls.
# shellcheck disable=SC2034 # .ci/run uses it
aarch64_tests_in_ci=(release-boot fs lock text value yaml)

aarch64_tools=$PWD/build-aarch64-tools

prepare_aarch64_tools() {
  local sysroot=$aarch64_tools/sysroot package
  [[ $(cat "$aarch64_tools/libraries" 2>/dev/null) != "${aarch64_libraries[*]}" ]] || return 0
  echo "dev: unpacking Debian's arm64 libraries into $sysroot" >&2
  rm -rf "$aarch64_tools" build-aarch64
  archive_get "$aarch64_tools" deb arm64 install --download-only --no-install-recommends \
    "${aarch64_libraries[@]}"
  for package in "$aarch64_tools"/cache/archives/*.deb; do
    case ${package##*/} in
    libc6-dev_* | libstdc++-*-dev_* | libgcc-*-dev_* | linux-libc-dev_*) ;; # the compiler has these
    *) dpkg-deb --extract "$package" "$sysroot" ;;
    esac
  done
  machine_constants "$sysroot" >"$aarch64_tools/paths.ini"
  echo "${aarch64_libraries[*]}" >"$aarch64_tools/libraries"
}

configure_aarch64() {
  need "${aarch64_packages[@]}"
  prepare_aarch64_tools
  [[ -f build-aarch64/build.ninja ]] ||
    configure build-aarch64 --cross-file "$aarch64_tools/paths.ini" --cross-file .ci/aarch64.ini \
      -Dwerror=true -Doptimization=0 -Dunity_size=150
}

# build_aarch64 [TARGET...]
build_aarch64() {
  configure_aarch64
  .ci/with_qemu.sh meson compile -C build-aarch64 product "$@"
}

# test_aarch64 [NAME...]
test_aarch64() {
  configure_aarch64
  provide_for_tests build-aarch64 "$@"
  .ci/with_qemu.sh bash -c 'source .ci/builds.sh && run_tests "$@"' - \
    build-aarch64 --timeout-multiplier 5 "$@"
}
