#!/usr/bin/env bash
# Makes the npm package, and prints its path.
#
# usage: pack.sh LIBRARY_DIRECTORY TOOLS_DIRECTORY OUTPUT_DIRECTORY
#
# LIBRARY_DIRECTORY has a libbulkhead with its libraries linked in and hidden, and bulkhead-helper.
# Otherwise its calls of libuv would reach Node's own. TOOLS_DIRECTORY has the devDependencies.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
libraries=$(realpath "$1")
modules=$(realpath "$2")/node_modules
output=$(realpath "$3")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cp -r "$here"/{src,package.json,tsconfig.json} .
ln -s "$modules" node_modules
node_modules/.bin/tsc

mkdir native
cp -L "$libraries"/{libbulkhead.so.1,bulkhead-helper{,.so,.pyz}} native
printf '#include "%s"\n' "$here"/native/*.cpp >addon.cpp
read -ra flags <<<"${CXXFLAGS:--O2}"
# shellcheck disable=SC2016 # the dynamic loader expands $ORIGIN
"${CXX:-c++}" -std=c++20 "${flags[@]}" -Wall -Wextra -Werror -shared -fPIC -fvisibility=hidden \
  -DNAPI_VERSION=8 -DNAPI_CPP_EXCEPTIONS -DNODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS \
  -I"$here/../../include" -isystem "$modules/node-addon-api" \
  -isystem "$modules/node-api-headers/include" addon.cpp -o native/bulkhead.node \
  native/libbulkhead.so.1 -Wl,-rpath,'$ORIGIN' -Wl,-z,nodelete

version=$(basename "$(realpath "$libraries/libbulkhead.so.1")")
cp "$here/../../docs/guides/node.md" README.md
npm pkg delete devDependencies
npm pkg set version="${version#libbulkhead.so.}" 'files[]=lib' 'files[]=native' "cpu[]=$(node -p process.arch)"
echo "$output/$(npm pack --silent --pack-destination "$output")"
