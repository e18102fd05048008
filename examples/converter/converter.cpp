// Converts a folder of documents that nobody trusts. It lends each file, and one for the result, to
// the plugin whose id is the file's extension. The config makes those sandboxed pools, so a file
// that crashes its parser, or keeps it for ever, is one more error here.
//
//   bulkhead call bulkhead.yaml converter convert '{"from": "in", "to": "out"}' --home /tmp/home
#include <bulkhead/bulkhead.hpp>

#include "format.hpp"

namespace {

// Each file that is under way takes descriptors, so a huge folder must not be opened all at once.
constexpr std::size_t most_at_once = 48;

class Converter {
public:
  Converter(bh::Context context, bh::View) : context_(context), files_(context) {}

  static bh::Methods<Converter> methods() { return {{"convert", &Converter::convert}}; }

private:
  struct Folders {
    std::string from;
    std::string to;
    BH_FIELDS(from, to)
  };

  struct Batch : Folders {
    std::vector<std::string> names{};
    std::size_t started = 0;
    std::size_t done = 0;
    bh::Value failed = bh::map();
  };

  // If the caller stops waiting, this task is destroyed, and its calls are cancelled.
  bh::Task<bh::Value> convert(const Folders& folders) {
    Batch batch{folders};
    *co_await files_.make_directory(batch.to);
    const std::vector<bh::DirectoryEntry> entries = *co_await files_.list(batch.from);
    for (const bh::DirectoryEntry& entry : entries) {
      if (entry.type != BH_FILE_DIRECTORY && entry.type != BH_FILE_OTHER) {
        batch.names.push_back(entry.name);
      }
    }
    std::vector<bh::Task<>> lanes;
    while (lanes.size() < most_at_once) {
      lanes.push_back(convert_remaining(batch));
    }
    *co_await bh::Tasks::all(context_, std::move(lanes));
    co_return bh::map({{"converted", batch.done - batch.failed.size()}, {"failed", batch.failed}});
  }

  bh::Task<> convert_remaining(Batch& batch) {
    while (batch.started < batch.names.size()) {
      const std::string& name = batch.names[batch.started++];
      const std::string partial = batch.to + "/" + name + ".partial";
      const bh::Result<> converted = co_await convert_one(batch, name, partial);
      if (!converted) {
        batch.failed.add(name, bh::map({{"status", context_.raw()->status_name(converted.status())},
                                        {"reason", converted.error().reason}}));
        static_cast<void>(co_await files_.remove(partial));
      }
      context_.publish("converter.progress",
                       bh::map({{"done", ++batch.done}, {"total", batch.names.size()}}));
    }
  }

  // The result gets its name when it is whole, so a failure destroys nothing.
  bh::Task<> convert_one(const Batch& batch, std::string name, std::string partial) {
    const bh::File input = *co_await files_.open(batch.from + "/" + name, BH_OPEN_READ);
    const bh::File output =
        *co_await files_.open(partial, BH_OPEN_WRITE | BH_OPEN_CREATE | BH_OPEN_TRUNCATE);
    const bh::Lending lending(context_);
    const Conversion files{lending.lend(input), lending.lend(output, BH_LEND_WRITE)};
    const std::string parser = name.substr(name.rfind('.') + 1);
    const std::string extension = *co_await context_.call(Format::convert.at(parser), files);

    // The parser may have been taken over by the file, so its reply does not get to choose a path.
    const char* const ending = extension == "ppm" ? ".ppm" : ".txt";
    *co_await files_.rename(partial, batch.to + "/" + name + ending);
  }

  bh::Context context_;
  bh::Files files_;
};

} // namespace

BH_PLUGIN_ENTRY(converter) {
  static const bh::Manifest<Converter> manifest({.id = "converter",
                                                 .version = "1.0.0",
                                                 .provides = {{"converter"}},
                                                 .needs = {Format::service}});
  return manifest.raw();
}
