helper_sources = files('handover.cpp', 'helper.cpp', 'hosted_plugin.cpp', 'loaded_code.cpp', 'remote_locks.cpp', 'sandbox.cpp', 'send.cpp')
helper_main = files('main.cpp')
