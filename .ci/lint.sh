# The steps of `./dev lint`.

quick_steps=(format shell python javascript rust layers abi headers)
static_steps_in_ci=("${quick_steps[@]}" go musl tidy windows)
static_steps=("${static_steps_in_ci[@]}" includes)
sanitizer_steps=(address thread)

# Also outside a git checkout, and with files that are not added yet.
sources() {
  local patterns=() extension
  for extension; do
    patterns+=(-o -name "*.$extension")
  done
  find .ci abi bindings examples include packaging plugins runtime tests tools -path abi/releases -prune -o \
    -type f \( "${patterns[@]:1}" \) -print | sort
}

lint_format() {
  sources c h cpp hpp | xargs clang-format --dry-run --Werror
}

# The files that ./dev sources are checked as parts of it.
lint_shell() {
  shellcheck --external-sources --check-sourced dev .ci/run .ci/with_*.sh .ci/guest_init.sh bindings/*/*.sh packaging/*.sh tests/*/*.sh
}

# check_headers EXTENSION COMPILER [FLAG...]: each public header compiles alone, without a warning.
check_headers() {
  local extension=$1 header
  shift
  find include -name "*.$extension" | sort | while read -r header; do
    echo "#include <${header#include/}>" | "$@" -Iinclude -fsyntax-only -Wall -Wextra -pedantic -Werror -
  done
}

lint_headers() {
  check_headers h gcc -xc -std=c99
  check_headers h clang -xc -std=c99
  check_headers h gcc -xc -std=c17
  check_headers h g++ -xc++ -std=c++11
  check_headers h clang++ -xc++ -std=c++20
  check_headers hpp g++ -xc++ -std=c++20
  check_headers hpp clang++ -xc++ -std=c++20
}

# includes_of FILE...: the text of a unity file.
includes_of() {
  printf '#include "%s"\n' "${@/#/$PWD/}"
}

# What calls the system is parsed with musl's headers in place of glibc's, so that nothing of glibc's
# is used without a guard. Debian has no C++ library for musl, and .ci/musl.hpp adapts GCC's.
lint_musl() {
  local triplet others="build-musl"
  triplet=$(g++ -print-multiarch)
  mkdir -p "$others"
  ln -sfn /usr/include/{asm-generic,fmt,linux,utf8,utf8.h,uv,uv.h,"$triplet/asm"} "$others"
  includes_of runtime/os/posix/{,*/}*.cpp tools/bulkhead/system/posix/*.cpp |
    g++ -xc++ -std=c++20 -fsyntax-only -nostdinc -include .ci/musl.hpp \
      -Iinclude -Iruntime -Iplugins -Itools/bulkhead \
      -isystem /usr/include/c++/12 -isystem "/usr/include/$triplet/c++/12" \
      -isystem "/usr/include/${triplet/gnu/musl}" -isystem "$(g++ -print-file-name=include)" \
      -isystem "$others" -
}

# The public headers as MSVC would see them, as far as Clang can tell, and after <windows.h> with all
# its macros. Then clang-tidy on the sources that only the Windows build has, as three units.
lint_windows() {
  prepare_windows_tools
  local work=$PWD/build-windows-tools/lint
  rm -rf "$work" && mkdir -p "$work/msvc"

  # Of its C library, the headers need no more than this.
  echo '#include <stddef.h>
    size_t strlen(const char*); int memcmp(const void*, const void*, size_t);' >"$work/msvc/string.h"
  includes_of include/bulkhead/{,ext/}*.h | clang --target=x86_64-pc-windows-msvc -xc -std=c11 \
    -ffreestanding -isystem "$work/msvc" -fsyntax-only -Wall -Wextra -pedantic -Wgnu -Werror -
  { echo '#include <windows.h>' && includes_of include/bulkhead/{,*/}*.h*; } |
    x86_64-w64-mingw32-g++-posix -xc++ -std=c++20 -fsyntax-only -Wall -Wextra -pedantic -Werror -

  includes_of runtime/os/windows/*.cpp tools/bulkhead/system/windows/*.cpp \
    >"$work/product.cpp"
  includes_of tests/windows/{files,full_table,library,names}_test.cpp tests/support/windows.cpp \
    tests/windows/{file_calls,killed_after,open_count,spawn_bench}.cpp >"$work/files.cpp"
  includes_of tests/windows/*.cpp | grep -vxFf "$work/files.cpp" >"$work/processes.cpp"
  local library wrapped=("$PWD"/subprojects/*/include "$PWD"/subprojects/utfcpp-*/source)
  library=$(dirname "$(x86_64-w64-mingw32-g++-posix -print-libgcc-file-name)")/include/c++
  printf '%s\n' "$work"/*.cpp | xargs -P "$(nproc)" -I{} \
    clang-tidy --quiet --config-file=.clang-tidy {} -- --target=x86_64-w64-mingw32 -std=c++20 \
    -nostdinc++ -isystem "$library" -isystem "$library/x86_64-w64-mingw32" \
    -isystem "$windows_tools/include" "${wrapped[@]/#/-isystem}" -Iinclude -Iruntime -Iplugins -Itests \
    -Itools/bulkhead -D_WIN32_WINNT=0x0A00 -DWIN32_LEAN_AND_MEAN -DNOMINMAX
}

lint_go() {
  need "${go_packages[@]}"
  diff /dev/null <(sources go | xargs gofmt -d)
  sources go | with_debians_go xargs -n 1 go vet
}

lint_layers() {
  python3 .ci/layers.py
}

lint_abi() {
  python3 abi/record.py check
}

clang_checks() {
  CC=clang CXX=clang++ configure build-tidy -Dunity_size=150 -Dtests=true
  python3 .ci/clang_checks.py "$1" build-tidy
}

lint_includes() {
  clang_checks includes
}

lint_tidy() {
  clang_checks tidy
  tidy_node_addon
}

# sanitize NAME SANITIZERS [TEST-OPTION...]
# The check of vptrs opens a pipe, so it raises a false alarm in every test with a full table.
sanitize() {
  local directory=build-$1 flags="-g1 -fno-sanitize-recover=all -fno-sanitize=vptr"
  prepare_tests "$directory" "-Db_sanitize=$2" -Doptimization=0 -Db_lundef=false -Dwerror=true \
    -Dunity_size=150 "-Dcpp_args=$flags" "-Dc_args=$flags"
  test_in "$directory" --timeout-multiplier 4 --no-suite slow "${@:3}"
}

lint_address() {
  ASAN_OPTIONS=${ASAN_OPTIONS-quarantine_size_mb=64:malloc_context_size=12} sanitize address address,undefined
}

lint_thread() {
  sanitize thread thread --no-suite one-thread ${CI:+--no-suite processes}
}

lint() {
  need "${lint_packages[@]}"
  [[ $# != 0 ]] || set -- "${static_steps[@]}" "${sanitizer_steps[@]}"
  local step
  for step; do
    declare -F "lint_$step" >/dev/null || usage
    echo "dev: lint $step (at $SECONDS s)" >&2
    "lint_$step"
  done
}
