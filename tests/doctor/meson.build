test_programs += {
  'name': 'doctor',
  'suite': 'processes',
  'sources': files('doctor_test.cpp', 'history_test.cpp', 'new_test.cpp'),
  'depends': product,
}
