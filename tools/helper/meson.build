helper_sources = files('handover.cpp', 'helper.cpp', 'hosted_plugin.cpp', 'remote_locks.cpp', 'sandbox.cpp', 'send.cpp')
helper_main = files('main.cpp')
