// Tells a plugin in Python from a module that plugins import, without running either.
#pragma once

#include <string>

namespace bulkhead {

// Whether the file imports `bulkhead`, and has a class with a base that is called Plugin.
bool defines_python_plugin(const std::string& path);

} // namespace bulkhead
