# This release is broken: nobody has added its new library to requirements.txt.
import mistune  # type: ignore[import]

import bulkhead


class Text(bulkhead.Plugin, id="text", version="3.0"):
    @bulkhead.method
    def to_html(self, text: str) -> str:
        """Renders Markdown as HTML."""
        return str(mistune.html(text))
