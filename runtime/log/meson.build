runtime_sources += files(
  'event_codes.cpp',
  'journal.cpp',
  'log.cpp',
  'secret_set.cpp',
  'secrets.cpp',
)
