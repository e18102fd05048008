runtime_sources += files(
  'cpu_throttle.cpp',
  'memory_gauge.cpp',
  'process_tree.cpp',
  'tree_watch.cpp',
  'warden.cpp',
)
