test_programs += {
  'name': 'supervision',
  'sources': files(
    'crash_loop_test.cpp',
    'death_test.cpp',
    'life_test.cpp',
    'model_test.cpp',
    'reload_test.cpp',
    'restart_test.cpp',
    'stuck_job_test.cpp',
    'usage_test.cpp',
    'words_test.cpp',
  ),
  'depends': [product, test_binaries],
}
