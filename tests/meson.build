if on_windows
  boost_test = declare_dependency() # its headers are on the cross file's path
else
  boost_test = dependency('boost', modules: ['unit_test_framework'], include_type: 'system')
endif

skip = find_program('support/skip.sh', native: true)

# rustc has only the target of this machine, and ThreadSanitizer does not see Rust's atomics.
tests_rust = not meson.is_cross_build() and get_option('b_sanitize') != 'thread'

subdir('support')
subdir('plugins')

# Each folder adds its topics: {'name', 'sources'}, and optionally 'dependencies', 'depends' (targets
# that it runs or loads), 'link_args', 'timeout', and 'suite': 'one-thread' if ThreadSanitizer has
# nothing to find in it, 'processes' if it mostly starts processes whose threads other topics cover,
# or 'slow' if it needs a large home or minutes. Each topic is one test of Meson's, and runs in a process of its own.
# What Windows cannot build is reported there as skipped, with its reason:
#   'posix_only': 'reason'                     the whole topic
#   'posix_sources': {'reason': files(...)}    these files of it
#
# The topics are linked into a few Boost.Test programs.
folders_of_programs = {
  'test-runtime': ['authors', 'boot', 'budget', 'chaos', 'descriptions', 'doctor', 'examples', 'fairness', 'isolation', 'pools', 'programs', 'restrictions', 'sandbox', 'services', 'spawn', 'supervision'],
  'test-files': ['fs', 'lock', 'credentials', 'sessions', 'text', 'value'],
  'test-yaml': ['yaml'], # apart, since `./dev test --newest` runs it alone
}
topics_of_programs = {}
foreach program, folders : folders_of_programs
  test_programs = []
  foreach folder : folders
    subdir(folder)
  endforeach
  topics_of_programs += {program: test_programs}
endforeach

test_programs = []
subdir(on_windows ? 'windows' : 'bench')
foreach topic : test_programs
  topics_of_programs += {'test-' + topic['name']: [topic]}
endforeach
subdir('release')

test_environment = {
  'BULKHEAD_BUILD': meson.project_build_root(),
  'BULKHEAD_SOURCE': meson.project_source_root(),
  'WINEPATH': meson.project_build_root(), # where the examples find the DLL
}
options = ['--report_level=short', '--log_level=test_suite', '--color_output=no', '--catch_system_errors=no']
foreach program, topics : topics_of_programs
  all_sources = []
  dependencies = [test_support_dep]
  link_args = []
  runnable = []
  foreach topic : topics
    if on_windows and 'posix_only' in topic
      test(topic['name'], skip, args: [topic['posix_only'], topic['sources']])
      continue
    endif
    sources = topic['sources']
    foreach reason, posix_sources : topic.get('posix_sources', {})
      if on_windows
        test(topic['name'], skip, args: [reason, posix_sources])
      else
        sources += posix_sources
      endif
    endforeach
    foreach source : sources
      all_sources += source in all_sources ? [] : source
    endforeach
    dependencies += topic.get('dependencies', [])
    link_args += topic.get('link_args', [])
    runnable += topic + {'sources': sources}
  endforeach
  built = executable(
    program,
    all_sources,
    dependencies: dependencies,
    link_args: link_args,
    override_options: ['optimization=0'],
  )
  foreach topic : runnable
    test(
      topic['name'],
      built,
      args: [options, topics.length() > 1 ? ['--', topic['sources']] : []],
      env: test_environment,
      depends: topic.get('depends', []),
      suite: topic.get('suite', []),
      timeout: topic.get('timeout', 120),
      priority: topic.get('timeout', 120), # the longest first, so that none runs alone at the end
    )
  endforeach
endforeach
