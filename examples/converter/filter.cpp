// Converts a file with a program that reads stdin and writes stdout, such as pdftotext. Those are
// the two lent files, so the program needs no right to open any.
#include <bulkhead/bulkhead.hpp>

#include "format.hpp"

namespace {

class Filter {
public:
  struct Config {
    std::vector<std::string> command;
    void fields(bh::Fields& field) { field.required("command", command, {.least = 1}); }
  };

  Filter(bh::Context context, Config config)
      : context_(context), command_(std::move(config.command)) {}

  static bh::Methods<Filter> methods() {
    return {bh::implement(Format::convert, &Filter::convert)};
  }

private:
  // If the caller stops waiting, this task is destroyed, and with it the worker.
  bh::Task<std::string> convert(const Conversion& files) {
    const bh::Lending lending(context_);
    const bh::File input = lending.open(files.input);
    const bh::File output = lending.open(files.output);
    const bh::SpawnOptions options{.arguments = command_,
                                   .descriptors = {{0, BH_CHILD_RESOURCE, input.handle()},
                                                   {1, BH_CHILD_RESOURCE, output.handle()},
                                                   {2, BH_CHILD_OUTPUT_PIPE}}};
    const bh::Child worker = *co_await bh::Spawner(context_).start(options);
    std::string complaint;
    bh::Tasks reading(context_);
    reading.start(read_complaint(worker.take_stream(2), complaint));
    const bh_exit ending = *co_await worker.wait();
    if (ending.status != 0) {
      const std::string how = ending.signal != 0 ? "signal " + std::to_string(ending.signal)
                                                 : "status " + std::to_string(ending.status);
      throw bh::Exception(BH_ERROR_FAILED, command_[0] + " ended with " + how + ". " + complaint);
    }
    co_return "txt";
  }

  static bh::Task<> read_complaint(bh::Stream errors, std::string& complaint) {
    for (;;) {
      const bh::Result<std::string> bytes = co_await errors.read();
      if (!bytes || bytes->empty()) {
        break;
      }
      complaint.append(*bytes, 0, 500 - complaint.size());
    }
  }

  bh::Context context_;
  std::vector<std::string> command_;
};

} // namespace

BH_PLUGIN_ENTRY(filter) {
  static const bh::Manifest<Filter> manifest(
      {.id = "filter", .version = "1.0.0", .provides = {Format::service}});
  return manifest.raw();
}
