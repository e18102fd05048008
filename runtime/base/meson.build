runtime_sources += files(
  'sha256.cpp',
  'timer.cpp',
)
