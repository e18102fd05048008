test_programs += {
  'name': 'pools',
  'sources': files('blame_test.cpp', 'lending_test.cpp', 'pool_model_test.cpp', 'pool_test.cpp', 'rolling_test.cpp'),
  'posix_sources': {'Windows has no sandbox': files('apart_test.cpp'), 'its plugin uses pthreads': files('idle_helper_test.cpp')},
  'depends': [product, test_binaries],
  'timeout': 300,
}
