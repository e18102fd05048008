abi_sources = files(
  get_option('bundled_plugins') ? 'bundled.cpp' : 'none_bundled.cpp',
  'change.cpp',
  'config.cpp',
  'confine.cpp',
  'context.cpp',
  'control.cpp',
  'describe.cpp',
  'edge.cpp',
  'ext/data.cpp',
  'ext/datagram.cpp',
  'ext/description.cpp',
  'ext/fs.cpp',
  'ext/fs_job.cpp',
  'ext/items.cpp',
  'ext/lending.cpp',
  'ext/lock.cpp',
  'ext/monitor.cpp',
  'ext/net.cpp',
  'ext/poll.cpp',
  'ext/providers.cpp',
  'ext/quota.cpp',
  'ext/report.cpp',
  'ext/spawn.cpp',
  'ext/stream.cpp',
  'ext/timer.cpp',
  'ext/unix.cpp',
  'ext/upgrade.cpp',
  'ext/work.cpp',
  'ext/yaml.cpp',
  'extensions.cpp',
  'helpers.cpp',
  'host.cpp',
  'testing.cpp',
)

bulkhead_static = static_library(
  'bulkhead',
  abi_sources,
  cpp_args: '-DBH_BUILDING_LIBRARY',
  dependencies: [runtime_headers_dep, bundled_dependencies],
  override_options: abi_sources.length() % unity_size == 0 ? other_unity_size : [],
  link_whole: [runtime_library, text_library, bundled_libraries],
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
  install: true,
)
bulkhead_shared = shared_library(
  'bulkhead',
  link_whole: bulkhead_static,
  link_args: on_windows ? [] : '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  dependencies: [runtime_dependencies, bundled_dependencies],
  version: meson.project_version(),
  install: true,
)

bulkhead_dep = declare_dependency(link_with: bulkhead_shared, dependencies: bulkhead_plugin_dep)
bulkhead_static_dep = declare_dependency(link_with: bulkhead_static, dependencies: bulkhead_plugin_dep)
meson.override_dependency('bulkhead', bulkhead_dep)
meson.override_dependency('bulkhead-static', bulkhead_static_dep)

helper_dependencies = [runtime_headers_dep, mcp_dep]
helper_library = static_library(
  'helper',
  helper_sources,
  dependencies: helper_dependencies,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: helper_sources.length() % unity_size == 0 ? other_unity_size : [],
  pic: true,
)

# Declared here, so that they are built beside the library. The runtime looks for them there, and in a
# folder `bulkhead` there.
helper_directory = on_windows ? get_option('bindir') : get_option('libdir') / 'bulkhead'
bulkhead_helper = executable(
  'bulkhead-helper',
  helper_main,
  link_with: helper_library,
  dependencies: [helper_dependencies, bulkhead_static_dep],
  install: true,
  install_dir: helper_directory,
)

# For a plugin in Python, the interpreter runs the archive, which loads the helper as a library.
python_helper = []
if not on_windows
  python_helper += shared_module(
    'bulkhead-helper',
    name_prefix: '',
    link_whole: [helper_library, bulkhead_static],
    link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
    link_depends: 'exports.map',
    dependencies: [helper_dependencies, bundled_dependencies],
    install: true,
    install_dir: helper_directory,
  )
  python_helper += custom_target(
    'helper-archive',
    input: python_packer,
    depend_files: python_sources,
    output: 'bulkhead-helper.pyz',
    command: [find_program('python3', native: true), '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: helper_directory,
  )
endif
