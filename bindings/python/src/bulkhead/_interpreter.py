"""Which interpreter a host in Python gives its plugins."""

import os
import re
import sys


def _is_interpreter(path: str) -> bool:
    names = (os.path.basename(each) for each in (path, os.path.realpath(path)))
    is_named_so = any(re.fullmatch(r"(platform-)?python([\d.]+[a-z]*)?(-dbg)?", name) for name in names)
    return is_named_so and os.path.isfile(path) and os.access(path, os.X_OK)


def interpreter_for_plugins() -> str:
    """If the last resort is missing too, a plugin fails with an error that says what to set.

    In a frozen program, or one that embeds Python as uWSGI does, `sys.executable` is that program. To run it would
    start the application again.
    """
    if named := os.environ.get("BULKHEAD_PYTHON"):
        return named
    name = "python{}.{}".format(*sys.version_info)
    installed = [f"{prefix}/bin/{each}" for prefix in (sys.exec_prefix, sys.base_exec_prefix) for each in (name, "python3")]
    own = [] if getattr(sys, "frozen", False) else [sys.executable or "", *installed]
    on_path = [f"{folder}/python3" for folder in os.get_exec_path() if os.path.isabs(folder)]
    return next(filter(_is_interpreter, own + on_path), "/usr/bin/python3")
