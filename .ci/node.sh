# The npm package: making it, linting its sources, and testing it as a user would install it.

node_tools=$PWD/build-node-tools

prepare_node_tools() {
  need nodejs npm
  cmp -s bindings/node/package.json "$node_tools/installed.json" && return
  mkdir -p "$node_tools"
  cp bindings/node/package.json "$node_tools/"
  (cd "$node_tools" && npm install --silent --ignore-scripts --no-audit --no-fund --no-package-lock)
  cp bindings/node/package.json "$node_tools/installed.json"
}

# ESLint on all, and the compiler of TypeScript on the binding. Both look for their packages above
# the files, so they get a copy.
lint_javascript() {
  prepare_node_tools
  local copy=$node_tools/sources
  rm -rf "$copy" && mkdir "$copy"
  { sources mjs ts && echo bindings/node/{package,tsconfig}.json; } | xargs cp --parents -t "$copy"
  cp .ci/eslint.config.mjs "$copy"
  (cd "$copy" && ../node_modules/.bin/eslint . && ../node_modules/.bin/tsc --noEmit -p bindings/node)
}

tidy_node_addon() {
  prepare_node_tools
  includes_of bindings/node/native/*.cpp >"$node_tools/addon.cpp"
  clang-tidy --quiet --config-file=.clang-tidy "$node_tools/addon.cpp" -- -std=c++20 -Iinclude \
    -DNAPI_VERSION=8 -DNAPI_CPP_EXCEPTIONS -isystem "$node_tools/node_modules/node-addon-api" \
    -isystem "$node_tools/node_modules/node-api-headers/include"
}

# pack_node BUILD_DIRECTORY OUTPUT_DIRECTORY
pack_node() {
  prepare_node_tools
  bindings/node/pack.sh "$1" "$node_tools" "$2"
}

# install_node_package PACKAGE DIRECTORY
install_node_package() {
  echo '{"private": true}' >"$2/package.json"
  (cd "$2" && npm install --offline --silent --no-audit --no-fund "$1")
}

# test_node PACKAGE RESULTS_DIRECTORY: outside the checkout, with this machine's Node and the newest.
test_node() {
  local newest=$PWD/build-node-newest work plugin node status=0
  [[ -x $newest/bin/node ]] ||
    micromamba create --quiet --yes --prefix "$newest" --override-channels --channel conda-forge nodejs
  install_peers "$2"
  need python3-markdown python3-venv
  work=$(mktemp -d)
  install_node_package "$1" "$work"
  cp bindings/node/test/{host.test,package.test,shared_lock}.mjs "$work"
  for plugin in counter probe; do
    g++ -std=c++20 -shared -fPIC -Iinclude "tests/plugins/$plugin.cpp" -o "$work/$plugin.so"
  done
  for node in node "$newest/bin/node"; do
    "$node" --version
    env -C "$work" BULKHEAD_SOURCE="$PWD" BULKHEAD_PEERS="$(realpath "$2")/peers" BULKHEAD_PLUGINS="$work" \
      BULKHEAD_TOOLS="$node_tools" timeout 600 "$node" --test --test-reporter=spec {host,package}.test.mjs </dev/null || status=1
  done
  rm -rf "$work"
  return "$status"
}
