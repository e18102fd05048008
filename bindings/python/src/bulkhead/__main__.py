"""Runs the command `bulkhead` that the wheel carries."""

import os
import signal
import subprocess
import sys

from ._interpreter import interpreter_for_plugins


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "native", "bulkhead")
    if sys.platform == "win32":
        signal.signal(signal.SIGINT, lambda *_: None)  # the command gets Ctrl-C too, and stops in order
        sys.exit(subprocess.call([f"{program}.exe", *sys.argv[1:]]))
    # Python ignores these, and a program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execve(program, [program, *sys.argv[1:]], {**os.environ, "BULKHEAD_PYTHON": interpreter_for_plugins()})


if __name__ == "__main__":
    main()
