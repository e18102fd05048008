# The packages for Windows, installed and tested with conda-forge's Node and Python for Windows, under Wine.

# windows_program NAME SPECIFICATION...: installs it, and has Wine 8 play Windows 10 for it.
windows_program() {
  local name=$1 program
  shift
  [[ -f $windows_tools/$name/$name.exe ]] ||
    micromamba create --quiet --yes --prefix "$windows_tools/$name" --platform win-64 --override-channels \
      --channel conda-forge "$@"
  for program in "$name" "renamed-$name"; do
    wine reg add "HKCU\\Software\\Wine\\AppDefaults\\$program.exe" /v Version /d win10 /f >/dev/null
  done
}

# Under Wine, Node's stdout must be a file, and Python's must not.
windows_node() {
  "$windows_tools/../.ci/with_output_file.sh" timeout 600 wine "$@" </dev/null
}

windows_python() {
  timeout 600 wine "$windows_tools/python/python.exe" -B "$@" </dev/null 2>&1 | timeout 600 cat
}

# test_windows_packages BUILD_DIRECTORY
test_windows_packages() {
  local build=$PWD/$1 work package wheel status=0
  meson compile -C "$build" package-files test-binaries >/dev/null
  package=$(CXXFLAGS=-O0 pack_node "$build" "$build")
  wheel=$(pack_wheel "$build" "$build")
  install_peers "$build"
  windows_program node nodejs=22
  windows_program python python=3.11 pip # the pip of 3.12 asks WMI, which aborts Wine
  work=$(mktemp -d)
  python3 examples/session-server/make_home.py "$work/node-home" --small
  cp -a "$work/node-home" "$work/python-home"
  cp bindings/node/test/{windows.test,shared_lock}.mjs bindings/python/test/windows_host.py "$build"/tests/plugins/probe.dll "$work"
  echo '{"private": true}' >"$work/package.json"
  (
    cd "$work"
    export BULKHEAD_PEERS=Z:$build/peers
    windows_node "$windows_tools/node/node.exe" "$windows_tools/node/node_modules/npm/bin/npm-cli.js" install --offline --no-audit \
      --no-fund --no-update-notifier "Z:$package" &&
      cp "$windows_tools/node/node.exe" renamed-node.exe && # as Electron is
      windows_node renamed-node.exe --test-reporter=spec windows.test.mjs
  ) || status=1
  (
    cd "$work"
    # micromamba puts pip where the Python of this system would look.
    PYTHONPATH=Z:$windows_tools/python/lib/python3.11/site-packages windows_python -m pip install \
      --quiet --no-index --disable-pip-version-check --no-compile --target installed "Z:$wheel" &&
      PYTHONPATH=installed windows_python windows_host.py --verbose
  ) || status=1
  rm -rf "$work"
  return "$status"
}
