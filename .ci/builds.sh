# The build directories, and running the tests in one.

# Unity builds take a third of the time. The largest units are the quickest for a whole build, and the
# slowest after a small change.
unity_size=16
[[ -z ${CI:-} ]] || unity_size=150

show_meson_failure() {
  tail -n 20 "$1/meson-logs/meson-log.txt" >&2
  exit 1
}

present_optional_packages() {
  local package
  for package in "${optional_build_packages[@]}"; do
    ! is_installed "$package" || echo "$package"
  done
}

# configure DIR [OPTION...]
configure() {
  local directory=$1
  shift
  if [[ ! -f $directory/build.ninja ]]; then
    meson setup "$directory" -Dunity=on -Dunity_size="$unity_size" "$@" >/dev/null ||
      show_meson_failure "$directory"
    present_optional_packages >"$directory/optional-packages"
  elif [[ $# != 0 ]]; then
    meson configure "$directory" "$@" >/dev/null
    # `meson compile` looks a target up before it regenerates, and would miss those that an option adds.
    ninja -C "$directory" build.ninja >/dev/null || show_meson_failure "$directory"
  fi
}

# machine_constants PREFIX: what our machine files need to know of this machine.
machine_constants() {
  printf "[constants]\nprefix = '%s'\nlauncher = [%s]\n" "$1" \
    "$(! command -v ccache >/dev/null || echo "'ccache'")"
}

# The tests need more packages than the product, so they are left out until they are asked for.
build_product() {
  need "${build_packages[@]}"
  [[ -f build/build.ninja ]] || configure build -Dtests=false
  meson compile -C build product
}

# prepare_tests DIR [OPTION...]
prepare_tests() {
  local directory=$1
  shift
  need "${test_build_packages[@]}"
  configure "$directory" -Dtests=true "$@"
}

# provide_for_tests DIR [ARGUMENT...]: what the tests need that `meson test` picks by these arguments.
provide_for_tests() {
  local directory=$1 listed names needs present
  shift
  listed=$(meson test -C "$directory" --no-rebuild --list "$@")
  mapfile -t names < <(awk 'NF { sub(/.*:/, "", $NF); if ($NF != "") print $NF }' <<<"$listed")
  mapfile -t needs < <(needs_of_tests "${names[@]}")
  provide "$directory" "${needs[@]}"

  # Meson does not look again by itself for what it has not found.
  present=$(present_optional_packages)
  if [[ $present != "$(cat "$directory/optional-packages" 2>/dev/null)" ]]; then
    meson setup --reconfigure "$directory" >/dev/null || show_meson_failure "$directory"
    echo "$present" >"$directory/optional-packages"
  fi
}

# test_in DIR [ARGUMENT...]
test_in() {
  provide_for_tests "$@"
  run_tests "$@"
}

# run_tests DIR [NAME...]. Ends with what was skipped and why, and the totals.
run_tests() {
  local directory=$1 status=0
  shift
  rm -f "$directory"/meson-logs/testlog.*
  # Many tests mostly wait, for a timer or a flush. Some fork, which libuv does not survive in a
  # process whose stdin is closed.
  meson test -C "$directory" --print-errorlogs --num-processes "$(($(nproc) + 1))" "$@" </dev/null ||
    status=$?
  grep -ahs '^skipped: ' "$directory/meson-logs/testlog.txt" | tr -d '\r' | sort -u || true
  python3 .ci/totals.py "$directory" || status=$?
  return "$status"
}
