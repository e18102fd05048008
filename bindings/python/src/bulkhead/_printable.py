"""Text that is safe to show. A plugin writes what it likes, and a terminal or a log's reader obeys it."""

import re

# Controls but tabs and newlines, what separates or reorders lines, and what cannot be encoded.
_UNSAFE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_UNINDENTED_LINE = r"\n(?! {2})"


def _escape(found: re.Match[str]) -> str:
    code = ord(found[0])
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"


def printable(data: bytes) -> str:
    """Further lines are indented, so that none can pass for another's message."""
    try:
        text = data.decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        text = data.decode("utf-8", "backslashreplace")
    return re.sub(_UNINDENTED_LINE, "\n  ", re.sub(_UNSAFE, _escape, text))


def printable_name(data: bytes) -> str:
    return printable(data.replace(b"\n", b"\\x0a"))
