test_programs += {
  'name': 'value',
  'suite': 'one-thread',
  'sources': files(
    'json_test.cpp',
    'report_view_test.cpp',
    'wrapper_test.cpp',
  ),
}
