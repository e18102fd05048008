// Runs one isolated plugin, in a runtime of its own, for the host that started this process.
#pragma once

#include "supervisor/life/module.hpp"

// main.cpp calls it, and so does bindings/python, which gives a `load_script`. It never returns.
extern "C" [[noreturn]] BH_EXPORT void bh_helper_main(int count, char** arguments,
                                                      bulkhead::ScriptLoader load_script);
