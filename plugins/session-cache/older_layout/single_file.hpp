// The older layout, in which one file holds every record:
//
//   {"unit": {"version": 7}, "tables": {"sessions": {"<id>": <record>}}}
//
// It can be hundreds of megabytes, so it is cut into records as it streams by. It is never changed.
#pragma once

#include "session-cache/files/file_rules.hpp"
#include "session-cache/memory/reading.hpp"

namespace bulkhead::sessions {

struct EmbeddedRecord {
  std::string_view id;   // in its stored form, which may be no valid one
  FileVersion location;  // the file's version, with `inode` and `bytes` as offset and length
  std::string& document; // as a file of its own would hold it; empty if it is past the limit
};

class SingleFile {
public:
  SingleFile(JobFiles& disk, std::string path, const FileVersion& version)
      : disk_(disk), path_(std::move(path)), version_(version) {}

  // Visits each record until `visit` returns false, and holds no descriptor meanwhile. Fails with
  // BH_ERROR_CORRUPT where the file stops making sense, and with BH_ERROR_CONFLICT if it changes.
  Result<> read(std::size_t max_record_bytes,
                const std::function<bool(const EmbeddedRecord&)>& visit);

  // One record's document. With its `location` in this version of the file, it needs no search.
  Result<std::string> find(std::string_view id, std::optional<FileVersion> location,
                           std::size_t max_record_bytes);

  // Gives `take` a document of any size, piece by piece, and holds no descriptor meanwhile.
  Result<> copy(const FileVersion& location, const std::function<void(std::string_view)>& take);

private:
  class Stream;
  std::string document_opening();

  JobFiles& disk_;
  std::string path_;
  FileVersion version_;
};

} // namespace bulkhead::sessions
