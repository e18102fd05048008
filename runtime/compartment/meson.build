runtime_sources += files(
  'audit.cpp',
  'compartment.cpp',
  'handles.cpp',
  'host_extensions.cpp',
  'notable_calls.cpp',
  'usage.cpp',
)
