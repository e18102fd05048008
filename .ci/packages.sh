# The Debian packages that each job needs, and their installation.

build_packages=(g++ meson ninja-build pkg-config python3 libuv1-dev libyaml-cpp-dev libsimdjson-dev
  libcli11-dev libfmt-dev libutfcpp-dev libboost-dev libpcre2-dev libseccomp-dev)
test_packages=("${build_packages[@]}" libboost-test-dev libsqlite3-dev libcurl4-openssl-dev nodejs npm
  chromium clang cmake dpkg-dev libglib2.0-dev python3-jsonschema python3-pip python3-venv python3-yaml rustc prometheus fish zsh
  json-schema-test-suite python3-pydantic)
lint_packages=("${test_packages[@]}" clang-format clang-tidy libclang-rt-dev flake8 mypy git
  shellcheck musl-dev)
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
  rustc) rustc --version &>/dev/null && return ;;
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
  cmp -s tests/peers/package.json "$peers/installed.json" && return
  echo "dev: installing the npm packages of tests/peers/package.json into $peers" >&2
  mkdir -p "$peers"
  cp tests/peers/package.json "$peers/"
  (cd "$peers" && npm install --silent --ignore-scripts --no-audit --no-fund --no-package-lock)
  cp tests/peers/package.json "$peers/installed.json"
}
