#include "manual.hpp"

#include <fmt/format.h>

#include "replaced.hpp"

namespace bulkhead::cli {
namespace {

constexpr std::string_view manual_head = R"(.TH BULKHEAD 1 "" "Bulkhead )" BULKHEAD_VERSION R"("
.SH NAME
bulkhead \- host plugins, each in a compartment of its own
.SH SYNOPSIS
.B bulkhead
.I COMMAND
.RI [ ARGUMENT ...]
.SH DESCRIPTION
Boots the plugins that a config lists, with a quota of descriptors for each, and says why any of
them does not run. The other commands look after the files in a host's home directory.
Data goes to stdout; logs and progress go to stderr.
.SH COMMANDS
)";

constexpr std::string_view manual_tail = R"(.SH EXIT STATUS
.TP
.B 0
Done, ready, or stopped cleanly by a signal.
.TP
.B 1
Failed.
.TP
.B 2
Bad usage or config.
.TP
.B 3
Degraded, after \fBboot \-\-once\fR or \fBstatus\fR.
.PP
\fBlock\fR and \fBrun\fR pass on the status of their command.
.SH ENVIRONMENT
.TP
.B BULKHEAD_HOME
The home, for a command that requires \fB\-\-home\fR and is not given it.
.TP
.B BULKHEAD_LOG
The least level that is logged: debug, info, warning or error.
.TP
.B NOTIFY_SOCKET
Where \fBboot\fR tells systemd of its status, reloads and stop.
.TP
.B WATCHDOG_USEC
How often systemd wants to hear that the loop of \fBboot\fR turns.
.SH FILES
.TP
.IB home /.bulkhead/
The runtime's own files: reports, the session index and the trash.
.TP
.IB home /.credentials.yaml
The credentials.
.SH SEE ALSO
The guides and the reference are installed in \fIshare/doc/bulkhead\fR.
)";

std::string roff(const std::string& text) {
  return replaced(replaced(text, "\\", "\\e"), "-", "\\-");
}

std::string usage_of(const Parameter& parameter) {
  const bool option = parameter.name.starts_with('-');
  return fmt::format("\\f{}{}\\fR{}{}", option ? 'B' : 'I', roff(parameter.name),
                     option && parameter.kind != Parameter::flag ? " \\fIvalue\\fR" : "",
                     parameter.kind >= Parameter::many ? "..." : "");
}

} // namespace

std::string manual_page(const Commands& commands) {
  std::string page(manual_head);
  for (const Command& command : commands) {
    if (!command.run) {
      continue;
    }
    page += fmt::format(".SS bulkhead {}\n\\&{}.\n", roff(command.name), roff(command.help));
    for (const Parameter& parameter : command.parameters) {
      page += fmt::format(".TP\n{}\n\\&{}{}.\n", usage_of(parameter), roff(parameter.help),
                          parameter.kind == Parameter::required ? " (required)" : "");
    }
  }
  return page.append(manual_tail);
}

} // namespace bulkhead::cli
