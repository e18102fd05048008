# Libraries and programs that the tests load and run.
absent = shared_library('absent', 'absent.c', dependencies: bulkhead_plugin_dep)
test_binaries = [
  # A sanitizer would give it signal handlers of its own.
  executable('worker', 'worker.c', override_options: ['b_sanitize=none']),
  executable('mcp-server', 'mcp_server.c', override_options: ['b_sanitize=none']),
]

foreach name : ['counter', 'probe', 'shelf']
  test_binaries += shared_module(
    name,
    name + '.cpp',
    name_prefix: '',
    dependencies: [bulkhead_plugin_dep, threads],
    gnu_symbol_visibility: 'inlineshidden',
    override_options: ['optimization=0'],
  )
endforeach

foreach name : ['faulty', 'stray-export']
  test_binaries += shared_module(
    name,
    'faulty.c',
    name_prefix: '',
    c_args: '-DFLAW_' + name.underscorify().to_upper(),
    dependencies: [bulkhead_plugin_dep, threads],
  )
endforeach

foreach name : ['described', 'bad-schema']
  test_binaries += shared_module(
    name,
    'described.c',
    name_prefix: '',
    c_args: '-DFLAW_' + name.underscorify().to_upper(),
    dependencies: bulkhead_plugin_dep,
  )
endforeach

flaws = {'crash-on-load': [], 'hang-on-load': [], 'no-entry': [], 'newer-abi': [], 'no-id': [], 'missing-library': absent}
if not on_windows
  flaws += {'undefined-symbol': []}
endif
test_binaries += shared_module(
  'doomed',
  'doomed.c',
  name_prefix: '',
  dependencies: [bulkhead_plugin_dep, threads],
  override_options: ['b_sanitize=none', 'optimization=0'],
)
test_binaries += executable('doomed-host', 'doomed_host.c', dependencies: [bulkhead_dep, threads])
test_binaries += shared_module(
  'garbler',
  'garbler.cpp',
  name_prefix: '',
  dependencies: bulkhead_plugin_dep,
  include_directories: '../../runtime',
  override_options: ['optimization=0'],
)
foreach name : ['flooder', 'responder', 'source', 'strict']
  test_binaries += shared_module(name, name + '.c', name_prefix: '', dependencies: bulkhead_plugin_dep)
endforeach
risky_builds = {'risky': [], 'risky-2': '-DRISKY_VERSION=2'} + (on_windows ? {} : {'risky-threaded': '-DLOADS_THREAD'})
foreach name, definitions : risky_builds
  test_binaries += shared_module(
    name,
    'risky.c',
    name_prefix: '',
    c_args: definitions,
    dependencies: [bulkhead_plugin_dep, threads],
  )
endforeach
test_binaries += shared_module('host-extension', 'host_extension.c', name_prefix: '', dependencies: bulkhead_plugin_dep)
foreach flaw, libraries : flaws
  test_binaries += shared_module(
    flaw,
    'flawed.c',
    name_prefix: '',
    c_args: '-DFLAW_' + flaw.underscorify().to_upper(),
    dependencies: bulkhead_plugin_dep,
    link_with: libraries,
  )
endforeach
if not on_windows
  test_binaries += shared_module(
    'escaper',
    ['escaper.cpp', 'escaper_brokered.cpp', 'escaper_greedy.cpp'],
    name_prefix: '',
    dependencies: [bulkhead_plugin_dep, threads, system_library],
    gnu_symbol_visibility: 'inlineshidden',
    override_options: ['optimization=0'],
  )
  test_binaries += shared_module('nosy', 'nosy.c', name_prefix: '', dependencies: bulkhead_plugin_dep)
  # Linked by name, since Meson gives whatever it links itself a run path.
  foreach name, run_path : {'with-own-library': '$ORIGIN', 'without-run-path': ''}
    test_binaries += shared_module(
      name,
      'flawed.c',
      name_prefix: '',
      dependencies: bulkhead_plugin_dep,
      link_args: absent.full_path(),
      build_rpath: run_path,
      link_depends: absent,
    )
  endforeach
endif
# Apart, so that only the topic that loads it needs rustc.
rust_probe = []
if tests_rust and not is_disabler(rustc)
  rust_probe = custom_target('rust-probe', input: ['rust_probe.rs', rust_crate], output: 'rust-probe.so', command: build_rust_plugin)
endif
alias_target('test-binaries', test_binaries)
