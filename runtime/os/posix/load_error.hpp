// Turns the dynamic loader's message into the real cause, and a fix that would help. The loader's
// words often point elsewhere: it blames a plugin for what its dependency lacks, and reports a
// mount without exec as a failure to map a segment.
#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace bulkhead::os {

// `message` is what dlerror gave after dlopen of `path`.
Error explain_load_error(const std::string& path, std::string_view message);

// dlsym, with such an error. `library` is what dlopen gave for `path`.
Result<void*> find_function(void* library, const std::string& path, const char* name);

} // namespace bulkhead::os
