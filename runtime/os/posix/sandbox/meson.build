runtime_sources += files(
  'bpf_program.cpp',
  'forking.cpp',
  'identity.cpp',
  'instance_slot.cpp',
  'kernel_rules.cpp',
  'landlock.cpp',
  'library_search.cpp',
  'linux_sandbox.cpp',
  'open_retry.cpp',
  'system_call_filter.cpp',
  'system_paths.cpp',
  'temporary_directory.cpp',
)
