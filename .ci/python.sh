# The wheel: making it, linting Python, and testing it as a user would install it.

# Tests need no annotations.
lint_python() {
  sources py | xargs flake8 --max-line-length=150
  sources py | grep -v -e '^tests/' -e '/test/' | MYPYPATH=bindings/python/src xargs mypy --strict --no-error-summary
  mypy --strict --no-error-summary --platform win32 --follow-imports silent bindings/python/src/bulkhead/{__main__,_descriptors,_readiness}.py
  python3 bindings/generate_types.py --check
}

# pack_wheel BUILD_DIRECTORY OUTPUT_DIRECTORY
pack_wheel() {
  python3 -B packaging/make_wheel.py "$1" "$2"
}

# test_wheel WHEEL: outside the checkout, with the oldest Python that it takes, and the newest.
# The oldest has pydantic 2, and tests/release/python_test.py has Debian's pydantic 1.
test_wheel() {
  local version library prefix work status=0
  for version in 3.10 '3.*'; do
    prefix=$PWD/build-python-${version/\*/newest}
    # Asking for pydantic would hold the newest back until that has been built for it.
    [[ $version == 3.10 ]] && library='pydantic>=2' || library=typing_extensions
    "$prefix/bin/python3" -c "import ${library%>*}" 2>/dev/null || {
      rm -rf "$prefix"
      micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "python=$version" pip "$library"
    }
    work=$(mktemp -d)
    "$prefix/bin/python3" --version
    "$prefix/bin/python3" -m venv --system-site-packages "$work"
    "$work/bin/pip" install --quiet --no-index "$1"
    env -C "$work" BULKHEAD_SOURCE="$PWD" timeout 600 \
      "$work/bin/python3" -B -m unittest discover -s "$PWD/bindings/python/test" </dev/null || status=1
    rm -rf "$work"
  done
  return "$status"
}
