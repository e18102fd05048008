# All that speaks MCP. It stands on the public API alone.
mcp_sources = files('connection.cpp', 'program_plugin.cpp', 'session.cpp', 'tool_list.cpp')
mcp_dep = declare_dependency(include_directories: include_directories('..'))
