runtime_sources += files(
  'acquire_operation.cpp',
  'broker.cpp',
  'confinement.cpp',
  'inspect.cpp',
  'judgement.cpp',
  'lifeboat_operation.cpp',
  'marker.cpp',
  'names.cpp',
  'operations.cpp',
  'protocol.cpp',
  'whole_file.cpp',
)
