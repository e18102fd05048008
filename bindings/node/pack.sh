#!/usr/bin/env bash
# Makes the npm package, for Linux or for Windows, and prints its path.
#
# usage: pack.sh BUILD_DIRECTORY TOOLS_DIRECTORY OUTPUT_DIRECTORY
#
# BUILD_DIRECTORY has a build from the wraps, so that libuv is linked in and hidden. Otherwise the
# library's calls of it would reach Node's own. TOOLS_DIRECTORY has the devDependencies.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
top=$(realpath "$here/../..")
build=$(realpath "$1")
modules=$(realpath "$2")/node_modules
output=$(realpath "$3")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

read -ra flags <<<"${CXXFLAGS:--O2}"
flags+=(-std=c++20 -Wall -Wextra -Werror -shared -s -DNAPI_VERSION=8 -DNAPI_CPP_EXCEPTIONS
  -DNODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS -I"$top/include" -isystem "$modules/node-addon-api"
  -isystem "$modules/node-api-headers/include" addon.cpp -o native/bulkhead.node)

build_for_linux() {
  # shellcheck disable=SC2016 # the dynamic loader expands $ORIGIN
  "${CXX:-c++}" "${flags[@]}" -fPIC -fvisibility=hidden native/libbulkhead.so.1 \
    -Wl,-rpath,'$ORIGIN' -Wl,-z,nodelete
  python3 -B "$top/packaging/native.py" check native/*
  npm pkg set 'os[]=linux' 'libc[]=glibc' "cpu[]=$(node -p process.arch)" bin.bulkhead=native/bulkhead
}

# Node's program has the functions of Node-API and of libuv. native/windows_imports.cpp finds it.
build_for_windows() {
  {
    sed 's/^NAME.*/LIBRARY node.exe/' "$modules/node-api-headers/def/node_api.def"
    echo && grep -ohE '\buv_[a-z_]+' "$here"/native/* | sort -u
  } >node.def
  llvm-dlltool -m i386:x86-64 -d node.def -l node.lib
  x86_64-w64-mingw32-g++-posix "${flags[@]}" -Wa,-mbig-obj -D_WIN32_WINNT=0x0A00 -DNOMINMAX \
    -isystem "$top"/subprojects/libuv-*/include -isystem "$top"/subprojects/utfcpp-*/source \
    "$build/abi/libbulkhead.dll.a" node.lib \
    -static -fno-use-linker-plugin -wrapper "$top/.ci/with_lld.sh" -Wl,--delayload=node.exe
  npm pkg set 'os[]=win32' 'cpu[]=x64' bin.bulkhead=native/bulkhead.exe
}

cp -r "$here"/{src,package.json,tsconfig.json} .
ln -s "$modules" node_modules
node_modules/.bin/tsc

printf '#include "%s"\n' "$here"/native/*.cpp >addon.cpp
version=$(python3 -B "$top/packaging/native.py" copy "$build" native)
if [[ -f native/bulkhead.exe ]]; then build_for_windows; else build_for_linux; fi
python3 -B "$top/packaging/notices.py" "$build" "node-addon-api=$modules/node-addon-api/LICENSE.md" \
  >THIRD-PARTY-NOTICES.txt

cp "$top/docs/guides/node.md" README.md
npm pkg delete devDependencies
npm pkg set version="$version" 'files[]=lib' 'files[]=native' 'files[]=THIRD-PARTY-NOTICES.txt'
echo "$output/$(npm pack --silent --pack-destination "$output")"
