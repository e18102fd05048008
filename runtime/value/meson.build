runtime_sources += files(
  'binary.cpp',
  'json_parse.cpp',
  'json_write.cpp',
  'packed.cpp',
  'stray_bytes.cpp',
)
