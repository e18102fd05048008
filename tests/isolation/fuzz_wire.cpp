// libFuzzer's target for the host's end of the channel: the rings, and the decoder of a helper's
// messages. docs/internals/contributing.md says how to run it.
#include <cstdlib>

#include "isolation/ring_inbox.hpp"
#include "supervisor/manifest/manifest.hpp"

using namespace bulkhead;

namespace {

void feed(FrameReader& reader, std::string_view bytes) {
  while (!bytes.empty()) {
    const std::span<char> space = reader.space();
    const std::size_t count = bytes.copy(space.data(), space.size());
    reader.filled(count);
    bytes.remove_prefix(count);
  }
}

// What was decoded must survive being sent on.
void check_field(View field) {
  std::string again;
  append_frame(again, MessageType::log, {field});
  FrameReader reader;
  feed(reader, again);
  std::string twice;
  append_frame(twice, MessageType::log, {reader.next().value().value(0)});
  if (twice != again) {
    std::abort();
  }
}

void decode(std::string_view first, std::string_view second) try {
  FrameReader reader;
  for (const std::string_view part : {first, second}) {
    feed(reader, part);
    while (const std::optional<Frame> frame = reader.next()) {
      check_field(frame->value(0));
      static_cast<void>(frame->error(1));
      manifest_from(frame->value(0));
    }
  }
} catch (const bh::Exception& refusal) {
  if (refusal.error().status != BH_ERROR_CORRUPT) {
    std::abort();
  }
}

// The input is a script for a helper: pairs of a step and a number. It writes frames, overwrites
// the ring at any moment, and dies wherever the script ends. Until it overwrites something, exactly
// the frames that it has finished must arrive.
void play_helper(std::string_view script) {
  static const auto memory = std::make_unique<char[]>(ring_capacity);
  RingState state{};
  RingWriter helper({state, memory.get()});
  RingWriter host_writer({state, memory.get()});
  RingReader host({state, memory.get()});
  FrameReader reader;
  std::string unwritten;
  std::int64_t finished = 0;
  std::int64_t arrived = 0;
  bool overwritten = false;
  const auto read = [&] {
    const std::size_t count = read_ring(host, reader);
    while (const std::optional<Frame> frame = reader.next()) {
      if (frame->value(0).integer_or(-1) != arrived++ && !overwritten) {
        std::abort();
      }
    }
    return count;
  };
  try {
    for (; script.size() >= 2; script.remove_prefix(2)) {
      const auto step = static_cast<std::uint8_t>(script[0]);
      const std::size_t number = static_cast<std::uint8_t>(script[1]);
      if (step < 160) {
        if (unwritten.empty()) {
          append_frame(unwritten, MessageType::log,
                       {bh_integer(finished), text_field(std::string(number * step, 'x'))});
        }
        unwritten.erase(0, helper.write(std::string_view(unwritten).substr(0, number * number)));
        finished += unwritten.empty() ? 1 : 0;
      } else if (step < 240) {
        read();
      } else if (step < 252) {
        std::atomic<std::uint64_t>* const numbers[] = {&state.written, &state.origin, &state.read};
        *numbers[step % 3] ^= std::uint64_t{1} << (number % 64);
        overwritten = true;
      } else if (step < 254) {
        memory[(state.written - state.origin - number) % ring_capacity] ^= script[1];
        overwritten = true;
      } else if (overwritten) {
        host_writer.write(std::string(number * 256, 'y')); // the host writes to such a ring too
      }
    }
    while (read() != 0) {
    }
  } catch (const bh::Exception& refusal) {
    if (refusal.error().status != BH_ERROR_CORRUPT || !overwritten) {
      std::abort();
    }
  }
  if (!overwritten && arrived != finished) {
    std::abort();
  }
}

} // namespace

// The input is tried as a stream that comes in two parts, as the body of one frame, and as a
// helper's script.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  decode(input.substr(0, size / 3), input.substr(size / 3));
  std::string header;
  append_frame(header, MessageType::log, {});
  const auto length = static_cast<std::uint32_t>(size);
  decode(header.substr(0, 4).append(reinterpret_cast<const char*>(&length), sizeof length), input);
  play_helper(input);
  return 0;
}
