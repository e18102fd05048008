// Keeps a plugin from choosing the command's exit status. A library that calls `exit(0)` would
// otherwise end a host, with plugins half started or half stopped, as if all had gone well.
#pragma once

namespace bulkhead::os {

// From now on `exit`, `quick_exit`, `_exit` and `_Exit` call `complain`, and end this process with
// `status`. A copy that `fork` makes is not concerned. An uncaught exception's message is left to
// the runtime's fault handler, which takes the secrets out of it.
void guard_exit(int status, void (*complain)());

// The command has ended by itself. From now on, whichever way the process ends, it has this status.
void settle_exit(int status);

// The command's own `_exit`.
[[noreturn]] void end_process(int status);

} // namespace bulkhead::os
