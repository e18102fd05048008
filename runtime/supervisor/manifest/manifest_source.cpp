#include "supervisor/manifest/manifest_source.hpp"

#include <algorithm>

#include "os/file.hpp"
#include "supervisor/manifest/settings_check.hpp"

namespace bulkhead {

// A plugin with the id and the entry of another, which is loaded in a helper and never started. So
// it has that one's sandbox and deadline, and its retries when descriptors are short.
class ManifestSource::Reader final : public Plugin {
public:
  Reader(ManifestSource& source, Query& asked)
      : Plugin(source.parts_, {asked.entry_.id, asked.entry_.settings, asked.entry_.policy}),
        query(&asked), source_(source), turn_(std::move(asked.turn_)) {
    sandbox.dry_run = asked.purpose_ == Purpose::dry_run;
    turn_->use_for(*this);
  }

  // Takes the step that is due. True once its helper has ended, or never will.
  bool advance() {
    if (stage() == Stage::loaded) {
      has_read_ = true;
    }
    if (has_read_ || query == nullptr || query->is_called_off_) {
      stop();
    } else if (stage() == Stage::unloaded) {
      load(source_.isolator_.make_isolated_module(*this, nullptr));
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
    std::optional<Manifest> cached = file ? cache_.find(*file) : std::nullopt;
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

void ManifestSource::advance_readers() try {
  for (auto reader = readers_.begin(); reader != readers_.end();) {
    if (!reader->advance()) {
      ++reader;
      continue;
    }
    if (Query* const query = reader->query) {
      const Answer& answer = query->answer.emplace(reader->answer());
      if (!answer.failure && answer.manifest && answer.file) {
        cache_.add(*answer.file, *answer.manifest);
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
