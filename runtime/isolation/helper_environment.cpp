#include "isolation/helper_environment.hpp"

#include <fmt/format.h>

#include <array>

#include "config/process_keys.hpp"
#include "config/protected_places.hpp"
#include "os/process.hpp"

namespace bulkhead {
namespace {

// Without the first four the helper itself might not start. The others say nothing secret.
constexpr std::array variables_for_all{
    "LD_LIBRARY_PATH", "QEMU_LD_PREFIX", "SystemRoot", "SYSTEMROOT", "TZ", "LANG",
    "LANGUAGE",        "LC_*",           "USER",       "LOGNAME"};

// Those that decide which interpreter runs, and where it finds its modules. The sandbox replaces
// HOME.
constexpr std::array variables_for_python{"PATH",
                                          "HOME",
                                          "PYENV_ROOT",
                                          "PYENV_VERSION",
                                          "VIRTUAL_ENV",
                                          "CONDA_PREFIX",
                                          "PYTHONHOME",
                                          "PYTHONPATH",
                                          "PYTHONUSERBASE",
                                          "PYTHONNOUSERSITE",
                                          "PYTHONUTF8",
                                          "PYTHONIOENCODING",
                                          "PYTHONUNBUFFERED",
                                          "PYTHONHASHSEED",
                                          "PYTHONOPTIMIZE",
                                          "PYTHONWARNINGS",
                                          "PYTHONDONTWRITEBYTECODE"};

// What a program needs in order to find other programs, and its user's directories.
constexpr std::array variables_for_programs{"PATH",
                                            "HOME",
                                            "SHELL",
                                            "TMPDIR",
                                            "Path",
                                            "PATHEXT",
                                            "TEMP",
                                            "TMP",
                                            "APPDATA",
                                            "LOCALAPPDATA",
                                            "USERPROFILE",
                                            "USERNAME",
                                            "HOMEDRIVE",
                                            "HOMEPATH",
                                            "SystemDrive",
                                            "SYSTEMDRIVE",
                                            "ProgramFiles",
                                            "PROGRAMFILES",
                                            "ComSpec",
                                            "COMSPEC",
                                            "windir",
                                            "WINDIR",
                                            "PROCESSOR_ARCHITECTURE"};

// They would bring the host's packages into an environment that is meant to be the plugin's own.
constexpr std::array variables_of_hosts_python{"PYTHONHOME", "PYTHONPATH", "VIRTUAL_ENV"};

// So that code which reads the variable while it is loaded can still give its manifest.
constexpr const char* stand_in_for_credential = "not-known-before-the-start";

std::vector<std::string> variables_kept_for(const PluginSettings& settings) {
  std::vector<std::string> names(variables_for_all.begin(), variables_for_all.end());
  if (settings.sandbox) {
    names.insert(names.end(), settings.sandbox->env.begin(), settings.sandbox->env.end());
  }
  if (settings.is_python()) {
    names.insert(names.end(), variables_for_python.begin(), variables_for_python.end());
  }
  if (settings.program && !settings.sandbox) {
    names.insert(names.end(), variables_for_programs.begin(), variables_for_programs.end());
  } else if (settings.program || settings.sandbox->spawn) {
    names.emplace_back("PATH");
  }
  return names;
}

std::string_view name_of_variable(std::string_view entry) {
  return entry.substr(0, entry.find('='));
}

} // namespace

std::vector<std::string> helper_environment(const PluginSettings& settings) {
  std::vector<std::string> entries = os::current_environment();
  const auto remove = [&](std::string_view name) {
    std::erase_if(entries, [&](std::string_view entry) { return name_of_variable(entry) == name; });
  };
  if (settings.sandbox || settings.program) {
    const std::vector<std::string> names = variables_kept_for(settings);
    std::erase_if(entries, [&](std::string_view entry) {
      return !is_granted(names, name_of_variable(entry));
    });
  }
  if (settings.is_python() && !settings.python.empty()) {
    std::ranges::for_each(variables_of_hosts_python, remove);
  }
  // The loader and an interpreter read some variables only when the process starts.
  for (const auto& [name, variable] : settings.env) {
    if (!variable.is_credential && !settings.program &&
        (!settings.sandbox || is_harmless_before_sandbox(name))) {
      remove(name);
      entries.push_back(name + "=" + variable.text);
    }
  }
  return entries;
}

struct VariableLookup::State {
  // One call of `credentials`.
  struct Question {
    std::shared_ptr<State> state;
    std::string variable;
    std::string credential;
  };

  static void BH_CALL answered(void* user, const bh_error* error, const bh_value* reply) {
    const std::unique_ptr<Question> question(static_cast<Question*>(user));
    State& state = *question->state;
    if (!state.done) {
      return;
    }
    if (const Result<void> taken = state.take(*question, error, View(reply)["value"]); !taken) {
      std::exchange(state.done, nullptr)(taken.error());
    } else if (--state.unanswered == 0) {
      std::exchange(state.done, nullptr)(std::move(state.values));
    }
  }

  Result<void> take(const Question& question, const bh_error* error, View value) {
    const auto failure = [&](bh_status status, std::string_view why) {
      return Error{
          status,
          fmt::format("its variable {} is to have the credential {}, but {}", question.variable,
                      question.credential, why),
          fmt::format("store that with `bulkhead credentials set {}`, and restart the plugin",
                      question.credential),
          error != nullptr && error->retryable != 0};
    };
    if (error != nullptr) {
      return failure(error->status, error->reason);
    }
    if (!value.is(BH_STRING) || value.string().find('\0') != std::string_view::npos) {
      return failure(BH_ERROR_CONFIG, "that is no text");
    }
    values.add(question.variable, value);
    return log.conceal(value.string());
  }

  Log& log;
  Done done;
  Value values = bh::map();
  std::size_t unanswered = 0;
};

VariableLookup::VariableLookup(Party& host, Plugin& plugin, Done done)
    : state_(new State{plugin.log(), std::move(done)}) {
  const PluginSettings& settings = plugin.settings();
  const auto bound = settings.bind.find("credentials");
  const std::string address =
      bound != settings.bind.end() ? "credentials@" + bound->second : "credentials";
  for (const auto& [name, variable] : settings.env) {
    if (!variable.is_credential) {
      const std::vector<std::string> text = with_home({variable.text}, plugin.shared().home);
      state_->values.add(name, text.empty() ? variable.text : text.front());
    } else if (plugin.is_only_read) {
      state_->values.add(name, stand_in_for_credential);
    } else {
      std::unique_ptr<State::Question> question(new State::Question{state_, name, variable.text});
      const Value arguments = bh::map({{"name", variable.text}});
      bh_handle operation = BH_NO_HANDLE;
      const Result<void> begun = plugin.parts().services.call(
          host, {address, "get", arguments, plugin.policy.start_timeout_ms}, State::answered,
          question.get(), &operation);
      if (!begun) {
        std::exchange(state_->done, nullptr)(begun.error());
        return;
      }
      static_cast<void>(question.release());
      ++state_->unanswered;
    }
  }
  if (state_->unanswered == 0) {
    std::exchange(state_->done, nullptr)(std::move(state_->values));
  }
}

VariableLookup::~VariableLookup() {
  state_->done = nullptr;
}

} // namespace bulkhead
