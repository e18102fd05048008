# The command stands on the DLL's C interface, so it has a copy of these.
windows_base_sources = files(
  'disk.cpp',
  'error.cpp',
  'image.cpp',
  'location.cpp',
  'path.cpp',
  'security.cpp',
  'wide.cpp',
)

sandbox_sources = files('enter_sandbox.cpp')

runtime_sources += windows_base_sources + files(
  'census.cpp',
  'child_process.cpp',
  'code_copy.cpp',
  'command_line.cpp',
  'doorbell.cpp',
  'event_loop.cpp',
  'fault.cpp',
  'file.cpp',
  'file_rights.cpp',
  'function_names.cpp',
  'helper.cpp',
  'launch.cpp',
  'library.cpp',
  'lifeboat_threads.cpp',
  'local_socket.cpp',
  'names.cpp',
  'pipe.cpp',
  'poller.cpp',
  'raw_file.cpp',
  'raw_process.cpp',
  'serial_thread.cpp',
  'socket.cpp',
  'spawner.cpp',
  'thread.cpp',
  'thread_clocks.cpp',
  'unix_socket.cpp',
  'waiter.cpp',
  'watch.cpp',
)
