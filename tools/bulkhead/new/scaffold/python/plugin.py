from typing import Annotated

import bulkhead


class Greeter(bulkhead.Plugin, id="scaffold", version="0.1.0"):
    """Greets people."""

    def __init__(self, greeting: Annotated[str, "What it says first."] = "Hello") -> None:
        self.greeting = greeting

    # A method that has to wait is `async`, and one that streams is a generator.
    @bulkhead.method
    def greet(self, name: str = "stranger") -> str:
        """Greets someone by name."""
        return f"{self.greeting}, {name}!"
