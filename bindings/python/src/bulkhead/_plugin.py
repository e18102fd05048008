"""The base class of a plugin."""

from collections.abc import Awaitable, Sequence
from typing import Any, ClassVar, NamedTuple

from ._context import Context


class Declaration(NamedTuple):
    id: str | None
    version: str
    service: str | None
    service_version: int
    shared: bool
    needs: Sequence[str]
    wants: Sequence[str]
    descriptor_limit: int
    grants: dict[str, Any] | None


class Plugin:
    """A plugin's file defines one subclass of this. The parameters of its `__init__` are its config.

    Its `id` is by default the file's name, and its `service` the id. It has a service if it has a
    `@bulkhead.method`. It starts after the services in `needs`, and after those in `wants` that exist.
    `grants` says what it needs in a sandbox, with the keys of an entry's `sandbox`.
    Each hook but `destroy` may be `async`.
    """

    _declaration: ClassVar[Declaration]

    # Both are set before `__init__` runs. The state is what `save_for_upgrade` of the instance before
    # gave, or None.
    context: Context
    inherited_state: Any = None

    def __init_subclass__(
        cls,
        *,
        id: str | None = None,
        version: str = "",
        service: str | None = None,
        service_version: int = 1,
        shared: bool = False,
        needs: Sequence[str] = (),
        wants: Sequence[str] = (),
        descriptor_limit: int = 0,
        grants: dict[str, Any] | None = None,
    ) -> None:
        super().__init_subclass__()
        if isinstance(needs, str) or isinstance(wants, str):
            raise TypeError("`needs` and `wants` are lists of services")
        cls._declaration = Declaration(id, version, service, service_version, shared, needs, wants, descriptor_limit, grants)

    def __init__(self) -> None:
        """Begin no call and no task here."""

    def start(self) -> Awaitable[None] | None:
        """Its service gets calls once this has returned."""

    def stop(self) -> Awaitable[None] | None:
        """Calls still work here. Afterwards its tasks are cancelled."""

    def save_for_upgrade(self) -> object:
        """Gives the `inherited_state` of the next instance."""

    def destroy(self) -> None:
        """The last that runs, also after a failed start. The process ends without `atexit`."""
