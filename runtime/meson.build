runtime_sources = files('runtime.cpp')
subdir('base')
subdir('budget')
subdir('compartment')
subdir('config')
subdir('control')
subdir('flight')
subdir('fs')
subdir('isolation')
subdir('lock')
subdir('log')
subdir('loop')
subdir('os')
subdir('report')
subdir('sandbox')
subdir('schema')
subdir('services')
subdir('spawn')
subdir('stream')
subdir('supervisor')
subdir('text')
subdir('value')
subdir('work')
subdir('yaml')

runtime_dependencies = [bulkhead_plugin_dep, threads, system_library, libuv, yaml_cpp, simdjson, pcre2, text_dep]
runtime_library = static_library(
  'runtime',
  runtime_sources,
  dependencies: runtime_dependencies,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: runtime_sources.length() % unity_size == 0 ? other_unity_size : [],
  pic: true,
)
runtime_headers_dep = declare_dependency(
  include_directories: include_directories('.'),
  dependencies: runtime_dependencies,
)
runtime_dep = declare_dependency(link_with: runtime_library, dependencies: runtime_headers_dep)
