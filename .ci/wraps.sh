# Building with the wraps in subprojects/, from Debian's source packages, so that no other host is
# needed. subprojects/README.md says which of Debian's archives are the ones that the wraps pin.

# Each wrap, and Debian's source package of the same version.
declare -A wrapped_sources=([cli11]=cli11 [fmt]=fmtlib [libuv]=libuv1
  [pcre2]=pcre2 [simdjson]=simdjson [utfcpp]=utfcpp [yaml-cpp]=yaml-cpp)

portable_option="-Dcpp_args=['-include', '$PWD/packaging/older_libstdcxx.h']"

# wrap_field WRAP KEY
wrap_field() {
  sed -n "s/^$2 = //p" "subprojects/$1.wrap"
}

# An archive that has the wrap's hash goes into the package cache, where Meson checks and unpacks it.
# One that Debian has repacked is unpacked in its place.
unpack_wrap() {
  local wrap=$1 package=${wrapped_sources[$1]} downloads=$PWD/build-sources directory version archive
  directory=subprojects/$(wrap_field "$wrap" directory)
  version=${directory##*-}
  if ! archive_get "$downloads" deb-src "$(dpkg --print-architecture)" source --download-only "$package"; then
    [[ $wrap == utfcpp ]] || return 1
    mkdir -p "$directory" && cp -r /usr/include/utf8cpp "$directory/source"
    echo "dev: the mirror lacks the source of $wrap; the installed headers take its place" >&2
    return
  fi
  archive=$(ls "$downloads/${package}_$version"*.orig.tar.?z)
  if [[ $(sha256sum <"$archive") == "$(wrap_field "$wrap" source_hash) "* ]]; then
    install -D -m 644 "$archive" "subprojects/packagecache/$(wrap_field "$wrap" source_filename)"
    meson subprojects download "$wrap" >/dev/null
  else
    mkdir -p "$directory"
    tar -xf "$archive" -C "$directory" --strip-components 1 --no-same-owner
  fi
}

prepare_wraps() {
  need "${build_packages[@]}"
  local wrap directory
  for wrap in "${!wrapped_sources[@]}"; do
    directory=subprojects/$(wrap_field "$wrap" directory)
    [[ -f $directory/meson.build ]] || unpack_wrap "$wrap"
    cmp -s "subprojects/packagefiles/$wrap/meson.build" "$directory/meson.build" ||
      cp "subprojects/packagefiles/$wrap/meson.build" "$directory/"
  done
}

# An embedder's project, with Bulkhead as a subproject and every library from its wrap.
embedder="build-wraps/embedder"

# configure_embedder WITH_BUNDLED_PLUGINS
configure_embedder() {
  prepare_wraps
  mkdir -p "$embedder/subprojects"
  ln -sfn "$PWD" "$embedder/subprojects/bulkhead"
  cp -p tests/release/subproject/meson.build examples/minimal-host/host.c \
    examples/minimal-plugin/{greeter.c,bulkhead.yaml} "$embedder"
  (cd "$embedder" && configure build -Dwrap_mode=forcefallback -Dunity_size=150 -Dwerror=true \
    "$portable_option" -Doptimization=0 -Ddebug=false -Dbulkhead:bundled_plugins="$1")
}

# The packages for other languages need such a library, with the plugins.
build_embedder_with_plugins() {
  configure_embedder true
  ninja -C "$embedder/build" bulkhead@@package-files
  # Targets that disagree on the layout of simdjson's parser crash only when they are optimised.
  diff /dev/null <(grep -e '"command":.*simdjson-[0-9.]*/include' "$embedder/build/compile_commands.json" | grep -v SIMDJSON_THREADS_ENABLED)
}

# It also shows that a build without the bundled plugins works.
test_wraps() {
  configure_embedder false
  run_tests "$embedder/build"
  build_embedder_with_plugins
}

test_packages() {
  build_embedder_with_plugins
  test_node "$(CXXFLAGS=-O0 pack_node "$embedder/build/subprojects/bulkhead" build-wraps)" build-wraps
  test_wheel "$(pack_wheel "$embedder/build/subprojects/bulkhead" build-wraps)"
}

# The library, the helper and the command, optimised, with the libraries that they need linked in and hidden.
build_self_contained() {
  prepare_wraps
  configure build-package -Dwrap_mode=forcefallback -Dtests=false -Dexamples=false "$portable_option"
  meson compile -C build-package package-files
}
