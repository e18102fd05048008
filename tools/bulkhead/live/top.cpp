// `top`
#include <bulkhead/cpp/report_view.hpp>
#include <fmt/format.h>

#include <chrono>
#include <thread>

#include "frame/duration.hpp"
#include "frame/output.hpp"
#include "running_host.hpp"
#include "system/terminal.hpp"
#include "text/headline.hpp"
#include "text/unicode.hpp"
#include "top_table.hpp"

namespace bulkhead::cli {
namespace {

// Asks the host again and again, and keeps the latest rows.
class TopSampler {
public:
  explicit TopSampler(const Arguments& arguments) : arguments_(arguments) {}

  // If it throws, the rows stay as they were.
  void sample() {
    bh::Value report =
        *running_host(arguments_).send(bh::map({{"command", "report"}, {"process_cpu", true}}));
    require_turning_loop(report);
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::duration<double, std::milli> elapsed = now - std::exchange(sampled_at_, now);
    const bh::ReportView latest(report);
    const bh::ReportView earlier(report_);
    const bool same_host = latest.instance().pid() == earlier.instance().pid();
    rows_ = top_rows(latest, same_host ? earlier : bh::ReportView(), elapsed.count());
    report_ = std::move(report);
  }

  [[nodiscard]] bh::View rows() const { return rows_; }

  [[nodiscard]] std::string title() const {
    const bh::ReportView latest(report_);
    return fmt::format("{} (process {})", headline(latest), latest.instance().pid());
  }

private:
  const Arguments& arguments_;
  bh::Value report_;
  bh::Value rows_;
  std::chrono::steady_clock::time_point sampled_at_;
};

// Overwrites the screen in place, which does not flicker. It changes no mode of the terminal, so
// however the command ends, there is nothing to restore.
void draw_screen(std::string_view lines, std::size_t columns) {
  std::string frame = "\x1b[H";
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    frame += fmt::format("{}\x1b[K\n", cut_to_bytes(line, columns - 1));
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
  }
  print(frame + "\x1b[J");
}

int show_top(const Arguments& arguments) {
  const std::chrono::milliseconds interval(duration_option(arguments, "--interval", "1s"));
  if (interval.count() < 50) {
    throw bh::Exception(BH_ERROR_ARGUMENT, "--interval must be at least 50ms");
  }
  TopSampler sampler(arguments);
  if (arguments.has("--once") || arguments.has("--json") || !os::prepare_screen()) {
    sampler.sample();
    std::this_thread::sleep_for(interval);
    sampler.sample();
    if (arguments.has("--json")) {
      print_json(sampler.rows());
    } else {
      print(sampler.title() + "\n\n" + top_table(sampler.rows(), SIZE_MAX));
    }
    return exit_done;
  }
  for (bool is_first = true;; is_first = false) {
    std::string title;
    try {
      sampler.sample();
      title = sampler.title();
    } catch (const bh::Exception& failure) {
      // A host that is stuck or restarting is what someone may be watching for.
      if (is_first && failure.error().status != BH_ERROR_BUSY) {
        throw;
      }
      title = "no answer: " + printable_line(failure.error().reason);
    }
    const os::ScreenSize screen = os::prepare_screen().value_or(os::ScreenSize{});
    const std::size_t table_lines = std::max<std::size_t>(screen.rows, 6) - 3;
    draw_screen(title + "\n\n" + top_table(sampler.rows(), table_lines), screen.columns);
    std::this_thread::sleep_for(interval);
  }
}

} // namespace

Commands top_commands() {
  return {{"top", "Show a live table of a running host's plugins, until Ctrl+C",
           with_running_host(
               {{"--interval", Parameter::optional, "Between two samples; 1s by default"},
                {"--once", Parameter::flag, "Print one table, as when stdout is no terminal"}}),
           show_top}};
}

} // namespace bulkhead::cli
