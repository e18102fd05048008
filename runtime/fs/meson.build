runtime_sources += files(
  'blocking.cpp',
  'file_operations.cpp',
  'job_files.cpp',
  'read_buffer.cpp',
  'watch_operation.cpp',
)
