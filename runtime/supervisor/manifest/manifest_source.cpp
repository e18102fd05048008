#include "supervisor/manifest/manifest_source.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "base/sha256.hpp"
#include "config/process_keys.hpp"
#include "config/program_files.hpp"
#include "os/file.hpp"
#include "os/process.hpp"
#include "supervisor/manifest/settings_check.hpp"
#include "value/binary.hpp"

namespace bulkhead {

namespace {

constexpr std::uint32_t cache_store_delay_ms = 1000;

bool runs_on_trial(const PluginSettings& settings, ManifestSource::Purpose purpose) {
  return settings.program && (purpose == ManifestSource::Purpose::description ||
                              purpose == ManifestSource::Purpose::upgrade);
}

Value stamps_of_program(const PluginSettings& settings) {
  std::vector<std::string> files = files_in_command(*settings.program);
  if (Result<std::string> program = locate_program(settings)) {
    files.push_back(*std::move(program));
  }
  return stamps_of(files);
}

} // namespace

// A plugin with the id and the entry of another, which is loaded in a helper and serves nobody. So
// it has that one's sandbox and deadline, and its retries when descriptors are short.
class ManifestSource::Reader final : public Plugin {
public:
  Reader(ManifestSource& source, Query& asked)
      : Plugin(source.parts_, {asked.entry_.id, asked.entry_.settings, asked.entry_.policy},
               Side::trial),
        query(&asked), source_(source), turn_(std::move(asked.turn_)),
        goal_(runs_on_trial(settings(), asked.purpose_) ? Stage::running : Stage::loaded),
        stamps_before_(goal_ == Stage::running ? stamps_of_program(settings()) : Value()) {
    sandbox.dry_run = asked.purpose_ == Purpose::dry_run;
    is_only_read = goal_ == Stage::loaded;
    turn_->use_for(*this);
  }

  // Of the files that its manifest was made from, as they were then. Null if that is not known.
  [[nodiscard]] Value stamps() const {
    const auto began = std::chrono::nanoseconds(began_.time_since_epoch());
    return settings().program ? stamps_before_ : stamps_of(sources, began.count());
  }

  // Takes the step that is due. True once its helper has ended, or never will.
  bool advance() {
    has_read_ = has_read_ || stage() == goal_;
    if (has_read_ || query == nullptr || query->is_called_off_ || stage() == Stage::failing) {
      if (stage() != Stage::draining) {
        stop();
      }
    } else if (stage() == Stage::unloaded) {
      load(source_.isolator_.make_isolated_module(*this, nullptr));
    } else if (stage() == Stage::loaded) {
      start();
    }
    if (!is_unloaded(stage()) && !is_stuck(stage())) {
      return false;
    }
    turn_.reset();
    return true;
  }

  [[nodiscard]] Answer answer() const {
    Answer found{shared_manifest(), has_read_ ? std::nullopt : cause().copy(), library_file,
                 sandbox};
    if (found.failure) {
      found.failure->error.retryable = false; // that has been done
    }
    return found;
  }

  Query* query;

private:
  void changed(Stage) override { source_.queue_.push(source_.advance_); }

  ManifestSource& source_;
  std::unique_ptr<StartQueue::Turn> turn_;
  Stage goal_;
  Value stamps_before_;
  std::chrono::system_clock::time_point began_ = std::chrono::system_clock::now();
  bool has_read_ = false;
};

ManifestSource::Query::Query(ManifestSource& source, Entry entry, Purpose purpose,
                             StartQueue::Attempt attempt, std::function<void()> answered)
    : answer(source.find_known(entry, purpose)), source_(source), entry_(entry), purpose_(purpose),
      answered_(std::move(answered)) {
  if (answer) {
    return;
  }
  const auto run_soon = [this] { source_.queue_.push(*this); };
  turn_ = std::make_unique<StartQueue::Turn>(source.start_queue_, attempt, run_soon);
  if (turn_->has_come()) {
    run_soon();
  }
}

ManifestSource::Query::~Query() {
  if (reader_ != nullptr) {
    reader_->query = nullptr;
    source_.queue_.push(source_.advance_);
  }
}

void ManifestSource::Query::call_off() {
  is_called_off_ = true;
  unlink();
  turn_.reset();
  source_.queue_.push(source_.advance_);
}

// Its turn has come. Meanwhile the same library may have been read for another entry.
void ManifestSource::Query::run() try {
  answer = source_.find_known(entry_, purpose_);
  if (answer) {
    turn_.reset();
    return answered_();
  }
  reader_ = &source_.readers_.emplace_back(source_, *this);
  source_.queue_.push(source_.advance_);
} catch (const std::bad_alloc&) {
  source_.queue_.push(*this);
  throw;
}

ManifestSource::ManifestSource(const PluginParts& parts, const Catalog& catalog, Isolator& isolator,
                               StartQueue& start_queue, std::function<void()> helper_ended)
    : parts_(parts), catalog_(catalog), isolator_(isolator), start_queue_(start_queue),
      helper_ended_(std::move(helper_ended)) {}

ManifestSource::~ManifestSource() = default;

Result<SharedManifest> ManifestSource::peek(const PluginSettings& settings) const {
  if (settings.program) {
    const Result<std::string> program = locate_program(settings);
    return program ? Result<SharedManifest>(SharedManifest()) : program.error();
  }
  if (settings.path.empty()) {
    return catalog_.find(settings.use);
  }
  const Result<bh_file_info> found = os::stat_path({nullptr, settings.path.c_str()});
  return found ? Result<SharedManifest>(SharedManifest()) : found.error();
}

std::optional<ManifestSource::Answer> ManifestSource::find_known(const Entry& entry,
                                                                 Purpose purpose) {
  const auto& [id, settings, policy] = entry;
  if (settings.held_back) {
    return Answer{nullptr, cause_of_holding_back(*settings.held_back)};
  }
  if (purpose == Purpose::upgrade || (purpose == Purpose::dry_run && settings.sandbox)) {
    return std::nullopt;
  }
  if (settings.program) {
    return find_known_program(entry, purpose);
  }
  Answer known;
  if (settings.path.empty()) {
    const Result<SharedManifest> built_in = catalog_.find(settings.use);
    const Result<void> sound =
        built_in ? check_description((*built_in)->description) : built_in.error();
    if (!sound) {
      return Answer{nullptr, Cause{CauseCode::load_failed, CausePhase::load, sound.error()}};
    }
    known.manifest = *built_in;
  } else {
    const Result<bh_file_info> file = os::stat_path({nullptr, settings.path.c_str()});
    std::optional<Manifest> cached = file ? cache_.find(cache_key(entry, *file)) : std::nullopt;
    if (!cached) {
      return std::nullopt;
    }
    known.manifest = share(*std::move(cached));
    known.file = *file;
  }
  if (const Result<void> fits =
          check_settings(known.manifest->description, id, settings.config, policy);
      !fits) {
    known.failure = Cause{CauseCode::config_invalid, CausePhase::config, fits.error()};
  }
  return known;
}

std::optional<ManifestSource::Answer> ManifestSource::find_known_program(const Entry& entry,
                                                                         Purpose purpose) {
  if (const Result<std::string> program = locate_program(entry.settings); !program) {
    return Answer{nullptr, Cause{CauseCode::load_failed, CausePhase::load, program.error()}};
  }
  if (std::optional<Manifest> cached = cache_.find(cache_key(entry, std::nullopt))) {
    return Answer{share(*std::move(cached))};
  }
  return purpose != Purpose::description
             ? std::optional(Answer{share(provisional_manifest(entry.id))})
             : std::nullopt;
}

// An entry's variables may be secret, so only a digest of them is stored.
std::string ManifestSource::cache_key(const Entry& entry,
                                      const std::optional<bh_file_info>& library) const {
  const PluginSettings& settings = entry.settings;
  std::string key = library ? stamp_of(*library) + settings.sha256 : "";
  if (!settings.program && !settings.is_python() && settings.env.empty()) {
    return key;
  }
  const PluginConfig config{entry.id, settings, {}};
  Value surroundings = bh::list({env_key().write(config)});
  if (settings.program) {
    const Result<std::string> program = locate_program(settings);
    surroundings.push(entry.id).push(run_key().write(config)).push(settings.program->directory);
    surroundings.push(program ? *program : "");
  } else if (settings.is_python()) {
    os::Command python;
    python.arguments = {isolator_.interpreter_for(settings)};
    const Result<std::string> interpreter = os::locate(python);
    surroundings.push(settings.path).push(interpreter ? *interpreter : "");
    surroundings.push(std::getenv("PYTHONPATH"));
  }
  const Digest digest = sha256(encode_value(surroundings));
  return key.append(digest.begin(), digest.end());
}

void ManifestSource::remember(const Reader& reader) {
  const Manifest* const manifest = reader.manifest();
  if (manifest == nullptr || manifest->is_provisional || reader.settings().is_built_in() ||
      (!reader.library_file && !reader.settings().program)) {
    return;
  }
  if (const Value stamps = reader.stamps(); !stamps.is_null()) {
    cache_.add(cache_key({reader.id(), reader.settings(), reader.policy}, reader.library_file),
               *manifest, stamps);
    store_cache_soon();
  }
}

void ManifestSource::update(const Entry& entry, const Manifest& manifest) {
  cache_.update(cache_key(entry, std::nullopt), manifest);
  store_cache_soon();
}

void ManifestSource::store_cache_soon() {
  if (!next_store_.running()) {
    next_store_.start(cache_store_delay_ms);
  }
}

void ManifestSource::advance_readers() try {
  for (auto reader = readers_.begin(); reader != readers_.end();) {
    if (!reader->advance()) {
      ++reader;
      continue;
    }
    if (Query* const query = reader->query) {
      const Answer& answer = query->answer.emplace(reader->answer());
      if (!answer.failure) {
        remember(*reader);
      }
      query->reader_ = nullptr;
      reader->query = nullptr;
      query->answered_();
    }
    reader = is_stuck(reader->stage()) ? std::next(reader) : readers_.erase(reader);
    helper_ended_();
  }
} catch (const std::bad_alloc&) {
  queue_.push(advance_);
  throw;
}

bool ManifestSource::is_busy() const {
  return !std::ranges::all_of(readers_, is_stuck, &Reader::stage);
}

bool ManifestSource::any_stuck() const {
  return std::ranges::any_of(readers_, is_stuck, &Reader::stage);
}

void ManifestSource::kill_helpers() noexcept {
  for (const Reader& reader : readers_) {
    if (reader.remote() != nullptr) {
      reader.remote()->kill();
    }
  }
}

} // namespace bulkhead
