// Where an interpreter of Python imports from, as far as its files tell without running it.
//
// A plugin in Python reports its true `sys.path` as it starts. But another plugin may be loaded
// before it, and must not be able to write there either.
#pragma once

#include <string>
#include <vector>

namespace bulkhead {

// `interpreter` is an absolute path, or a name on the PATH. It finds the standard library, the
// installed packages, the projects that their `.pth` files add, and PYTHONPATH.
std::vector<std::string> guess_python_path(const std::string& interpreter);

} // namespace bulkhead
