# The lint of the Rust crate, and of the plugins that are written with it.

lint_rust() {
  local work=build-rust-lint source feature
  mkdir -p "$work"
  sources rs | xargs rustfmt --edition 2021 --config use_small_heuristics=Max --check
  for feature in none files; do
    clippy-driver --edition 2021 -Dwarnings --emit=metadata --crate-type rlib --crate-name bulkhead \
      --cfg "feature=\"$feature\"" --out-dir "$work" bindings/rust/src/lib.rs
  done
  sources rs | grep -v '^bindings/' | while read -r source; do
    CARGO_PKG_VERSION=0 clippy-driver --edition 2021 -Dwarnings --emit=metadata --test \
      --cfg 'feature="files"' --extern bulkhead="$work"/libbulkhead.rmeta --out-dir "$work" "$source"
  done
}
