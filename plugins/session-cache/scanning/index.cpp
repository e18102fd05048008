#include "session-cache/scanning/index.hpp"

namespace bulkhead::sessions {
namespace {

// Change it with the structs below, with summary.cpp, and with the rules that decide a record's
// validity.
constexpr std::uint64_t index_format = 0x62'68'69'6e'64'65'78'02;

constexpr std::size_t full_block_bytes = std::size_t{64} * 1024;
constexpr std::size_t max_block_bytes = 4 * full_block_bytes; // one more reading always fits

struct BlockHead {
  std::uint64_t checksum;
  std::uint64_t size;
};

// Followed by the id and the text.
struct ReadingHead {
  FileVersion version;
  std::int64_t time;
  std::uint32_t text_size;
  std::uint16_t id_size;
  std::uint16_t validity;
};
static_assert(std::has_unique_object_representations_v<ReadingHead>, "no padding reaches the disk");

// A build with another std::hash or byte order finds the index damaged, and writes its own.
std::uint64_t block_checksum(std::string_view block, const Settings& settings) {
  return std::hash<std::string_view>()(block) ^ settings.fingerprint ^ index_format;
}

void encode_finding(const Finding& finding, std::string& block) {
  const Reading& reading = finding.reading;
  const ReadingHead head{
      reading.version, reading.time, static_cast<std::uint32_t>(reading.text.size()),
      static_cast<std::uint16_t>(finding.id.size()), static_cast<std::uint16_t>(reading.validity)};
  block.append(reinterpret_cast<const char*>(&head), sizeof head);
  block.append(finding.id).append(reading.text);
}

bool decode_block(std::string_view block, const Settings& settings,
                  std::vector<Finding>& findings) {
  findings.clear();
  for (ReadingHead head{}; block.size() >= sizeof head;) {
    block.remove_prefix(block.copy(reinterpret_cast<char*>(&head), sizeof head));
    if (head.id_size == 0 || head.id_size > max_id_size ||
        std::uint64_t{head.id_size} + head.text_size > block.size()) {
      return false;
    }
    for (const Validity validity : {Validity::loaded, Validity::corrupt, Validity::unsupported}) {
      if (head.validity == static_cast<std::uint16_t>(validity) &&
          head.version.bytes <= settings.max_record_bytes) {
        findings.push_back({block.substr(0, head.id_size),
                            {validity, true, head.version, head.time,
                             block.substr(head.id_size, head.text_size)}});
      }
    }
    block.remove_prefix(head.id_size + head.text_size);
  }
  return block.empty();
}

Result<> write_blocks(JobFiles& disk, const std::string& path, const Settings& settings,
                      Inventory& inventory) {
  const auto file =
      disk.open(path, BH_OPEN_WRITE | BH_OPEN_CREATE | BH_OPEN_EXCLUSIVE, private_file);
  if (!file) {
    return file.error();
  }
  std::string block;
  std::uint64_t offset = 0;
  Result<> written;
  for (std::optional<std::size_t> next = 0; next && written; offset += block.size()) {
    block.assign(sizeof(BlockHead), '\0');
    next = inventory.export_readings(*next, [&](const Finding& finding) {
      encode_finding(finding, block);
      return block.size() < full_block_bytes;
    });
    const std::string_view body = std::string_view(block).substr(sizeof(BlockHead));
    const BlockHead head{block_checksum(body, settings), body.size()};
    std::memcpy(block.data(), &head, sizeof head);
    written = disk.job().may_continue() ? file->write(offset, block) : disk.job().may_continue();
  }
  return written;
}

} // namespace

Result<> read_index(JobFiles& disk, const Settings& settings, Inventory& inventory) {
  const auto file = disk.open(settings.index(), BH_OPEN_READ);
  if (!file) {
    return is_shortage(file.error()) ? file.error() : Result<>();
  }
  std::uint64_t offset = 0;
  const auto take = [&](void* into, std::size_t size) {
    const auto count = file->read(offset, {static_cast<char*>(into), size});
    offset += size;
    return count && *count == size;
  };
  std::string block;
  std::vector<Finding> findings;
  for (BlockHead head{}; disk.job().may_continue() && take(&head, sizeof head);) {
    block.resize(std::min<std::uint64_t>(head.size, max_block_bytes));
    if (!take(block.data(), block.size()) || head.checksum != block_checksum(block, settings) ||
        !decode_block(block, settings, findings)) {
      break;
    }
    inventory.hint(findings);
  }
  return disk.job().may_continue();
}

Result<> write_index(JobFiles& disk, const Settings& settings, Inventory& inventory) {
  if (Result<> made = disk.make_directory(settings.state, private_directory); !made) {
    return made;
  }
  remove_leftovers(disk, settings.index());
  const std::string temporary = temporary_name(settings.index());
  Result<> written = write_blocks(disk, temporary, settings, inventory);
  if (written) {
    written = disk.rename(temporary, settings.index());
  }
  if (!written) {
    static_cast<void>(disk.remove(temporary));
  }
  return written;
}

} // namespace bulkhead::sessions
