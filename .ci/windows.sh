# The cross build for Windows with MinGW-w64, and running it under Wine.

# Without its preloader, Wine fails to start about one process in 5,000 (error 1359): Linux has put
# the heap, at random, on the page that Windows keeps for its shared user data.
windows_packages=("${build_packages[@]}" g++-mingw-w64-x86-64-posix lld llvm wine wine64 wine64-preloader
  libboost-test-dev)

windows_tools=$PWD/build-windows-tools

# Debian has no Windows builds of our libraries, so they come from the wraps. Boost is used as
# headers, which are the same for every system.
prepare_windows_tools() {
  need "${windows_packages[@]}"
  prepare_wraps
  [[ ! -d $windows_tools/include ]] || return 0
  mkdir -p "$windows_tools/include"
  ln -s /usr/include/boost "$windows_tools/include/"
  {
    machine_constants "$windows_tools"
    echo "with_lld = '$PWD/.ci/with_lld.sh'"
    echo "with_output_file = '$PWD/.ci/with_output_file.sh'"
  } >"$windows_tools/paths.ini"
}

# configure_windows DIR [OPTION...]. Meson runs a program to check the compiler.
configure_windows() {
  prepare_windows_tools
  start_wine
  [[ -f $1/build.ninja ]] ||
    configure "$@" --cross-file "$windows_tools/paths.ini" --cross-file .ci/mingw.ini
}

build_windows() {
  configure_windows build-windows -Dtests=false
  meson compile -C build-windows product
}

# A Wine of our own, whose server stays up: that starts a program in a fiftieth of the time. A crash
# opens no debugger, and nothing asks to install Mono or Gecko.
start_wine() {
  export WINEPREFIX=$windows_tools/wine WINEDEBUG=-all LC_ALL=C.UTF-8
  export WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe,winemenubuilder.exe='
  mkdir -p "$WINEPREFIX"
  if wineserver --persistent &>/dev/null </dev/null; then
    trap 'wineserver --kill' EXIT
  fi
  wineboot &>"$windows_tools/wine.log" </dev/null || { cat "$windows_tools/wine.log" >&2 && exit 1; }
}

# test_windows [NAME... | packages]. Unoptimised, which takes half the time, and so in a directory of its own.
# A larger unit has more names of sections than the assembler can put in one object.
test_windows() {
  configure_windows build-windows-test -Dtests=true -Doptimization=0 -Dwerror=true -Dunity_size=95
  if [[ $* != packages ]]; then
    run_tests build-windows-test --timeout-multiplier 3 "$@"
  fi
  if [[ $# == 0 || $* == packages ]]; then
    test_windows_packages build-windows-test
  fi
}

bench_windows() {
  configure_windows build-windows -Dtests=true
  configure build-windows -Dtests=true
  meson compile -C build-windows bench
  BULKHEAD_BUILD=$PWD/build-windows wine build-windows/tests/windows/bulkhead-bench.exe
}
