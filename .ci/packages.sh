# The Debian packages that each job needs, and their installation.

build_packages=(g++ meson ninja-build pkg-config python3 libuv1-dev libyaml-cpp-dev libsimdjson-dev
  libcli11-dev libfmt-dev libutfcpp-dev libboost-dev libpcre2-dev)

# What building any test takes.
test_build_packages=("${build_packages[@]}" libboost-test-dev)

# What Meson looks for, and builds more with if it is there.
optional_build_packages=(libsqlite3-dev libcurl4-openssl-dev libglib2.0-dev libpng-dev libxml2-dev rustc)

# What a test needs beside those, by its name in `meson test --list`. `@peers` and `@prometheus` are
# not installed, but put into the build directory. With dbus-x11 beside it, Chromium brings neither
# systemd nor the system's message bus.
declare -A needs_of_test=(
  [credentials]="@peers"
  [examples]="libsqlite3-dev libcurl4-openssl-dev"
  [isolation]="rustc libcurl4-openssl-dev"
  [sandbox]="libcurl4-openssl-dev"
  [schemas]="@peers json-schema-test-suite python3-pydantic"
  [release-abi]="clang"
  [release-cmake_version]="cmake"
  [release-converter]="libpng-dev libxml2-dev poppler-utils"
  [release-daemon]="fish zsh"
  [release-environments]="python3-venv"
  [release-examples]="rustc"
  [release-formats]="python3-jsonschema"
  [release-install]="cmake dpkg-dev libglib2.0-dev"
  [release-mcp]="@peers"
  [release-metrics]="@prometheus"
  [release-page]="dbus-x11 chromium"
  [release-python]="python3-pip python3-venv python3-pydantic python3-typing-extensions uwsgi-plugin-python3"
  [release-rust]="rustc cargo"
  [release-sandbox]="git poppler-utils fonts-dejavu-core python3-numpy python3-venv"
  [release-sandbox_network]="curl iproute2 netbase nodejs openssl"
  [release-schema]="python3-jsonschema python3-yaml"
)

# needs_of_tests NAME...: one a line.
needs_of_tests() {
  local name
  for name; do
    echo "${needs_of_test[$name]:-}"
  done | xargs -r -n 1 | sort -u
}

lint_packages=("${test_build_packages[@]}" "${optional_build_packages[@]}" clang clang-format clang-tidy
  libclang-rt-dev flake8 mypy git shellcheck musl-dev)
go_packages=(golang-go golang-github-hashicorp-go-plugin-dev golang-google-grpc-dev)

# with_debians_go COMMAND...: Go takes its libraries from those packages, and downloads none.
with_debians_go() {
  GO111MODULE=off GOPATH=/usr/share/gocode "$@"
}

is_installed() {
  # Node and Rust often come from elsewhere.
  case $1 in
  nodejs) command -v node >/dev/null && return ;;
  npm) command -v npm >/dev/null && return ;;
  rustc | cargo) "$1" --version &>/dev/null && return ;;
  esac
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]
}

as_root() {
  if [[ $(id -u) == 0 ]]; then "$@"; else sudo "$@"; fi
}

need() {
  if ! command -v apt-get >/dev/null; then
    echo "dev: no apt here. If the build fails, install what Debian calls: $*" >&2
    return
  fi
  local package missing=()
  for package; do
    is_installed "$package" || missing+=("$package")
  done
  [[ ${#missing[@]} != 0 ]] || return 0
  if [[ $(id -u) != 0 ]] && ! command -v sudo >/dev/null; then
    echo "dev: as root, run: apt-get install --no-install-recommends ${missing[*]}" >&2
    exit 1
  fi
  echo "dev: installing ${missing[*]}" >&2
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# The npm packages that the tests and benchmarks run against go into DIR/peers.
install_peers() {
  local peers=$1/peers
  need nodejs npm
  cmp -s tests/peers/package.json "$peers/installed.json" && return
  echo "dev: installing the npm packages of tests/peers/package.json into $peers" >&2
  mkdir -p "$peers"
  cp tests/peers/package.json "$peers/"
  (cd "$peers" && npm install --silent --ignore-scripts --no-audit --no-fund --no-package-lock)
  cp tests/peers/package.json "$peers/installed.json"
}

# Installing Debian's package would start a server. So it is only unpacked, and DIR/prometheus leads there.
unpack_prometheus() {
  local unpacked=$PWD/build-prometheus
  if ! command -v apt-get >/dev/null; then
    echo "dev: no apt here. The tests need prometheus and promtool on the path" >&2
    return
  fi
  if [[ ! -d $unpacked/bin ]]; then
    echo "dev: unpacking Debian's prometheus into $unpacked" >&2
    rm -rf "$unpacked"
    archive_get "$unpacked" deb "$(dpkg --print-architecture)" download prometheus
    dpkg-deb --extract "$unpacked"/prometheus_*.deb "$unpacked/package"
    mv "$unpacked/package/usr/bin" "$unpacked/bin"
  fi
  ln -sfn "$unpacked/bin" "$1/prometheus"
}

# provide DIR NEED...: each is a Debian package, `@peers` or `@prometheus`.
provide() {
  local directory=$1 each packages=()
  shift
  for each; do
    [[ $each == @* ]] || packages+=("$each")
  done
  [[ ${#packages[@]} == 0 ]] || need "${packages[@]}"
  [[ " $* " != *" @peers "* ]] || install_peers "$directory"
  [[ " $* " != *" @prometheus "* ]] || unpack_prometheus "$directory"
}
