# What strangers get: the package, the schemas, the page, the ABI. These use other people's
# programs, such as Python and Chromium, so they are left to the plain builds for Linux.
if get_option('b_sanitize') != 'none' or on_windows or not get_option('examples')
  subdir_done()
endif

# Those that a cross build cannot run, and why.
native_only = {
  'abi': 'it builds hosts with the compiler of this machine',
  'calls': 'it builds a plugin with the compiler of this machine',
  'control': 'it starts over a hundred processes, each slow under qemu; boot/control_test.cpp covers the channel',
  'converter': 'qemu-user takes no seccomp filter',
  'daemon': 'it builds a plugin with the compiler of this machine',
  'docs': 'it builds the samples with the compiler of this machine',
  'environments': 'Python is built for this machine',
  'examples': 'rustc has only the target of this machine',
  'install': 'it makes a package, and builds against it, with the tools of this machine',
  'lending': 'it builds a plugin with the compiler of this machine',
  'mcp': 'qemu-user takes no seccomp filter',
  'rust': 'rustc has only the target of this machine',
  'sandbox': 'qemu-user takes no seccomp filter',
  'sandbox_network': 'qemu-user takes no seccomp filter',
  'python': 'Python is built for this machine',
  'source': 'it builds programs with the compiler of this machine',
}
# Without rustc the test still exists, so that `./dev test` can name it and install that.
rust_example = is_disabler(rust_plugin) ? [] : rust_plugin
python = import('python').find_installation()
foreach name : ['abi', 'boot', 'calls', 'cmake_version', 'control', 'converter', 'daemon', 'dev', 'docs', 'environments', 'examples', 'formats', 'install', 'layers', 'lending', 'mcp', 'metrics', 'page', 'pipeline', 'python', 'reading', 'rust', 'sandbox', 'sandbox_network', 'schema', 'source', 'systemd']
  if meson.is_cross_build() and name in native_only
    test('release-' + name, skip, args: [native_only[name], files(name + '_test.py')])
    continue
  endif
  test(
    'release-' + name,
    python,
    args: ['-B', '-m', 'unittest', '--verbose', name + '_test'],
    workdir: meson.current_source_dir(),
    env: {'BULKHEAD_BUILD': meson.project_build_root(), 'BULKHEAD_SOURCE': meson.project_source_root()},
    depends: name == 'examples' ? [product, rust_example] : [product, bulkhead_static, test_binaries],
    suite: name in ['daemon', 'install', 'page'] ? 'slow' : [],
    timeout: 600,
  )
endforeach
