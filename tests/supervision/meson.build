test_programs += {
  'name': 'supervision',
  'sources': files(
    'change_model_test.cpp',
    'change_test.cpp',
    'crash_loop_test.cpp',
    'death_test.cpp',
    'life_test.cpp',
    'model_test.cpp',
    'reload_test.cpp',
    'restart_test.cpp',
    'start_queue_test.cpp',
    'stuck_job_test.cpp',
    'usage_test.cpp',
    'words_test.cpp',
  ),
  'posix_sources': {'it sends signals, and lowers the limit on descriptors': files('stop_test.cpp')},
  'depends': [product, test_binaries],
}
