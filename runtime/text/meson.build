# Plain functions with no way into the runtime, so the bundled plugins and the command link them too.
text_library = static_library(
  'text',
  files(
    'encoding.cpp',
    'headline.cpp',
    'paths.cpp',
    'printable.cpp',
    'quantities.cpp',
    'unicode.cpp',
    'words.cpp',
  ),
  include_directories: include_directories('..'),
  dependencies: [bulkhead_plugin_dep, fmt, libuv, utfcpp],
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)
text_dep = declare_dependency(
  include_directories: include_directories('..'),
  link_with: text_library,
  dependencies: fmt,
)
