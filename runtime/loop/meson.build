runtime_sources += files(
  'job_pool.cpp',
  'lifeboat.cpp',
  'lifeboat_queue.cpp',
  'loop.cpp',
  'memory_sources.cpp',
  'run_queue.cpp',
  'system_objects.cpp',
)
