#include "report/building/survey.hpp"

#include <map>

#include "work/job.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t most_unflagged = 64;

class Survey final : public Job {
public:
  Survey(Compartment& owner, const ReportSources& sources, bh_value_fn done, void* user)
      : Job(owner), sources_(sources), done_(done), user_(user) {}

  void start() { submit(SlotKind::job, 0, 0); }

private:
  Result<void> work() override {
    for (const os::OpenDescriptor& open : sources_.shared.system.census().list()) {
      ++kinds_[open.kind];
      if (open.inheritable && open.number > 2 && unflagged_.size() < most_unflagged) {
        unflagged_.push(open.target);
      }
    }
    return {};
  }

  void worked(Result<void> result) override {
    if (result) {
      owner().shared().audit.check();
    }
    Value kinds = bh::map();
    std::uint32_t open = 0;
    for (const auto& [name, count] : kinds_) {
      kinds.add(name, count);
      open += count;
    }
    Value plugins = bh::list();
    describe(sources_.host, nullptr, plugins);
    for (const PluginNode* plugin : sources_.supervisor.plugins()) {
      describe(*plugin, plugin->remote(), plugins);
    }
    value_ = bh::map({{"limit", sources_.shared.budget.terms.limit},
                      {"open", open},
                      {"unaccounted", sources_.shared.audit.unaccounted()},
                      {"unflagged", std::move(unflagged_)},
                      {"kinds", std::move(kinds)},
                      {"plugins", std::move(plugins)}});
    finish(std::move(result));
  }

  void describe(const Compartment& compartment, const RemoteProcess* helper, Value& plugins) const {
    const Quota& quota = compartment.quota;
    Value kinds;
    for (std::size_t index = 0; index < slot_kind_names.size(); ++index) {
      if (const std::uint32_t held = quota.held(static_cast<SlotKind>(index))) {
        kinds.add(slot_kind_names[index], held);
      }
    }
    const std::uint32_t isolated = helper != nullptr ? helper->usage().descriptors : 0;
    const std::uint32_t raw = sources_.shared.audit.likely_opened_by(compartment);
    for (const auto& [name, count] : {std::pair("isolated", isolated), {"raw", raw}}) {
      if (count != 0) {
        kinds.add(name, count);
      }
    }
    if (!kinds.is_null()) {
      plugins.push(bh::map({{"id", compartment.id()},
                            {"in_use", quota.in_use() + isolated},
                            {"limit", quota.limit()},
                            {"kinds", std::move(kinds)}}));
    }
  }

  void deliver(const bh_error* error) override {
    done_(user_, error, (error != nullptr ? View() : View(value_)).raw());
  }

  const ReportSources& sources_;
  bh_value_fn done_;
  void* user_;
  std::map<std::string, std::uint32_t> kinds_;
  Value unflagged_ = bh::list();
  Value value_;
};

} // namespace

Result<void> begin_survey(Compartment& owner, const ReportSources& sources, bh_value_fn done,
                          void* user, bh_handle* operation) {
  return owner.begin<Survey>(operation, sources, done, user);
}

} // namespace bulkhead
