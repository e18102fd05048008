helper_sources = files('call_tracker.cpp', 'fork_server.cpp', 'handover.cpp', 'helper.cpp', 'hosted_plugin.cpp', 'loaded_code.cpp', 'remote_locks.cpp', 'sandbox.cpp', 'send.cpp') + mcp_sources
helper_main = files('main.cpp')
