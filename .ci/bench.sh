# The benchmarks, and what they compare with.

# What `isolation` compares with. Meson does not know them, so that no build needs their packages.
build_isolation_peers() {
  need libcapnp-dev "${go_packages[@]}"
  local output=build/tests/bench
  [[ $output/capnp-echo -nt tests/bench/capnp_echo.cpp ]] ||
    g++ -std=c++20 -O2 -Itests tests/bench/capnp_echo.cpp -o "$output/capnp-echo" \
      -lcapnp-rpc -lcapnp -lkj-async -lkj -pthread
  with_debians_go go build -o "$output/go-plugin-echo" tests/bench/go_plugin_echo.go
}

# bench [NAME...]
bench() {
  prepare_tests build
  meson compile -C build bench
  if [[ $# == 0 || " $* " =~ \ (boot|locks|node|programs)\  ]]; then
    install_peers build
  elif [[ " $* " == *" sessions"* ]]; then
    need nodejs
  fi
  if [[ $# == 0 || " $* " == *" isolation "* ]]; then
    build_isolation_peers
  fi
  if [[ $# == 0 || " $* " == *" programs "* ]]; then
    build_self_contained
    rm -rf build/peers/bench && mkdir build/peers/bench
    install_node_package "$(pack_node build-package build)" build/peers/bench
    cp tests/bench/mcp_calls.mjs build/peers/bench
  fi
  if [[ $# == 0 || " $* " == *" node "* ]]; then
    build_self_contained
    rm -rf build/node-bench && mkdir build/node-bench
    install_node_package "$(pack_node build-package build)" build/node-bench
    cp tests/bench/node_binding.mjs build/node-bench
  fi
  BULKHEAD_BUILD=$PWD/build BULKHEAD_SOURCE=$PWD build/tests/bench/bulkhead-bench "$@"
}
