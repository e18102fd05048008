import markdown  # type: ignore[import]

import bulkhead


class Text(bulkhead.Plugin, id="text", version="2.0"):
    @bulkhead.method
    def to_html(self, text: str) -> str:
        """Renders Markdown as HTML."""
        return str(markdown.markdown(text, extensions=["tables"]))
