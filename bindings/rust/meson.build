rust_crate_names = ['Cargo.toml']
foreach name : ['lib', 'context', 'entry', 'error', 'events', 'items', 'lent_file', 'manifest', 'operation', 'raw_value', 'sys', 'tasks', 'value']
  rust_crate_names += 'src' / name + '.rs'
endforeach

# Not part of the product: a `rustc` on the path may be a stub without a toolchain.
rustc = find_program('rustc', required: false, disabler: true)
rust_crate = custom_target(
  'rust-crate',
  input: 'src/lib.rs',
  depend_files: rust_crate_names,
  output: 'libbulkhead.rlib',
  command: [rustc, '--edition=2021', '--crate-type=rlib', '--crate-name=bulkhead', '--cfg=feature="files"', '-o', '@OUTPUT@', '@INPUT@'],
)

# The command of a custom target whose inputs are a plugin's source and `rust_crate`.
build_rust_plugin = [rustc, '--edition=2021', '--crate-type=cdylib', '--cfg=feature="files"', '--extern', 'bulkhead=@INPUT1@', '-o', '@OUTPUT@', '@INPUT0@']
