# What `meson install` adds to the binaries and headers. No file holds the prefix, so the tree can
# be moved.
install_data(
  '../schemas/config.schema.json',
  '../schemas/description.schema.json',
  '../schemas/report.schema.json',
  install_dir: get_option('datadir') / 'bulkhead',
)
install_data('../README.md', '../CHANGELOG.md', install_dir: get_option('datadir') / 'doc' / 'bulkhead')
foreach folder : ['bindings/rust', 'docs', 'examples']
  install_subdir('..' / folder, strip_directory: true, install_dir: get_option('datadir') / 'doc' / 'bulkhead' / folder)
endforeach

# So that the manual's links lead where they do in the source tree.
up_from_docs = '../..' / prefix_from['datadir']
foreach name, target : {'include': get_option('includedir'), 'schemas': get_option('datadir') / 'bulkhead'}
  install_symlink(
    name,
    pointing_to: up_from_docs / target,
    install_dir: get_option('datadir') / 'doc' / 'bulkhead',
  )
endforeach

# What a host links beside libbulkhead.a. It has a package of its own, since with `--static` a linker
# would still prefer the shared library.
# A library that was built from its wrap is inside libbulkhead.a.
static_libraries = []
foreach name, library : {'uv': libuv, 'yaml-cpp': yaml_cpp, 'simdjson': simdjson, 'fmt': fmt, 'pcre2-8': pcre2}
  static_libraries += library.type_name() == 'internal' ? [] : name
endforeach
static_libraries += ['stdc++', 'm', 'dl', 'pthread']
static_flags = []
foreach name : static_libraries
  static_flags += '-l' + name
endforeach

pkgconfig = import('pkgconfig')
pkgconfig.generate(
  name: 'bulkhead',
  description: 'A plugin-host runtime',
  libraries: ['-L${libdir}', '-lbulkhead'],
)
pkgconfig.generate(
  name: 'bulkhead-static',
  description: 'A plugin-host runtime, linked into its host',
  libraries: ['${libdir}/libbulkhead.a', static_flags],
  variables: 'helper=${libdir}/bulkhead/bulkhead-helper',
)
pkgconfig.generate(
  name: 'bulkhead-plugin',
  description: 'The headers for a Bulkhead plugin, which links to nothing',
  variables: 'bulkhead=${bindir}/bulkhead',
)

foreach name : ['bulkhead-config.cmake', 'bulkhead-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: {
      'VERSION': meson.project_version(),
      'MAJOR': meson.project_version().split('.')[0],
      'INCLUDEDIR_FROM_LIBDIR': prefix_from['libdir'] / get_option('includedir'),
      'STATIC_LIBRARIES': ';'.join(static_libraries),
    },
    install_dir: get_option('libdir') / 'cmake' / 'bulkhead',
  )
endforeach

if meson.can_run_host_binaries()
  product += custom_target(
    'manual',
    output: 'bulkhead.1',
    command: [bulkhead_command, '--manual'],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
  foreach shell, place : {
    'bash': ['bash-completion/completions', 'bulkhead.bash'],
    'fish': ['fish/vendor_completions.d', 'bulkhead.fish'],
    'zsh': ['zsh/site-functions', '_bulkhead'],
  }
    product += custom_target(
      'completion-' + shell,
      output: place[1],
      command: [bulkhead_command, 'completion', shell],
      capture: true,
      install: true,
      install_dir: get_option('datadir') / place[0],
    )
  endforeach
endif
