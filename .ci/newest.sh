# The build with the newest GCC and libraries that conda-forge has, and its glibc sysroot. Nothing is
# pinned: the job is there to notice what a new release breaks.

newest_packages=(gcc_linux-64 gxx_linux-64 sysroot_linux-64 libuv yaml-cpp simdjson fmt cli11 utfcpp
  pcre2 libboost-devel)
newest_prefix=$PWD/build-newest-tools

prepare_newest_tools() {
  [[ ! -f $newest_prefix/paths.ini ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "dev: this job needs micromamba on the PATH" >&2
    exit 1
  fi
  echo "dev: installing ${newest_packages[*]} from conda-forge into $newest_prefix" >&2
  rm -rf "$newest_prefix" build-newest
  micromamba create --quiet --yes --prefix "$newest_prefix" --override-channels \
    --channel conda-forge "${newest_packages[@]}"
  machine_constants "$newest_prefix" >"$newest_prefix/paths.ini"
}

# Optimised, since some of GCC's warnings come from its optimiser. CI has no time for that.
configure_newest() {
  need meson ninja-build pkg-config python3
  prepare_newest_tools
  [[ -f build-newest/build.ninja ]] ||
    configure build-newest --native-file "$newest_prefix/paths.ini" --native-file .ci/newest.ini \
      -Dwerror=true -Dunity_size=150 ${CI:+-Doptimization=0}
}

build_newest() {
  configure_newest
  local compiler=$newest_prefix/bin/x86_64-conda-linux-gnu-g++
  "$compiler" --version | sed -n 1p
  check_headers h "$compiler" -xc -std=c23
  check_headers hpp "$compiler" -xc++ -std=c++20
  check_headers hpp "$compiler" -xc++ -std=c++26
  meson compile -C build-newest product test-yaml
}

test_newest() {
  configure_newest
  run_tests build-newest yaml release-boot
}
