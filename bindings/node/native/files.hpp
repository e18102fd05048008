// Files in calls, between bh_lent_file and the classes of src/files.ts.
#pragma once

#include <bulkhead/lent_file.h>
#include <napi.h>

#include <optional>

namespace bulkhead::node {

// Adds `useFileClass` and `closeFile`, as src/native.ts declares them.
void export_file_functions(Napi::Env env, Napi::Object exports);

// A LentFile, which keeps `file` open until it is closed or collected.
Napi::Value receive_file(Napi::Env env, const bh_lent_file& file);

// Nothing unless `object` is a Loan or a LentFile. The descriptor is negative if that is closed.
std::optional<bh_lent_file> file_to_lend(Napi::Object object);

// Why its descriptor does not allow the loan, such as "is closed", or else null. The runtime checks
// this too, but `call` can tell only the log why it refuses.
const char* obstacle_to_lending(const bh_lent_file& file);

} // namespace bulkhead::node
