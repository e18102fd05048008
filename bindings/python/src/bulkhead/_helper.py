"""The program that runs a plugin in Python: bulkhead-helper.pyz.

The interpreter loads the helper as a library, and hands it this thread. The helper connects to its
host, enters the sandbox, and only then calls back for the plugin's file. So any build of Python will
do, with its own virtual environment.
"""

import faulthandler
import json
import os
import signal
import sys
import time
from ctypes import CDLL, CFUNCTYPE, POINTER, addressof, c_char_p, c_void_p, memmove, sizeof

from . import _abi, _bytecode, _callbacks, _plugin_file
from ._context import Context
from ._errors import BulkheadError, raw_error
from ._guest_loop import GuestLoop
from ._link import Link
from ._log_bridge import LogBridge
from ._methods import Signature, summary_of
from ._plugin import Plugin
from ._provider import PointerList, Provider, Service, schema_text
from ._values import decode


def _store_error(exception: BaseException, address: int) -> int:
    raw = raw_error(exception)
    memmove(address, addressof(raw), sizeof(raw))
    return int(raw.status)


class _Instance(Provider):
    def __init__(self, link: Link, service: Service, plugin: Plugin, guest: GuestLoop) -> None:
        super().__init__(link, service, plugin)
        self._plugin = plugin
        self._guest = guest

    def on_start(self, _context: int, request: int) -> None:
        try:
            self._guest.attach(self.link)
            self.answer(request, self._plugin.start)
        except BulkheadError as error:
            self.fail(request, error)

    def on_stop(self, _context: int, request: int) -> None:
        self.answer(request, self._plugin.stop)

    def on_save(self, _context: int, request: int) -> None:
        self.answer(request, self._plugin.save_for_upgrade)

    def on_destroy(self) -> None:
        try:
            self._guest.end_tasks()
            self._plugin.destroy()
        finally:
            self.link.close()


class _Manifest:
    def __init__(self, path: str, text: str, log: LogBridge) -> None:
        self._log = log
        # Its descriptors are opened before the plugin's quota is set, and do not count against that.
        self._guest = GuestLoop()
        log.install()
        kind = self._kind = _plugin_file.load(path, text)
        files = [os.fsencode(file) for file in _plugin_file.imported_files() if file != path]  # the host looks after that one
        self.imported = (c_char_p * (len(files) + 1))(*files)
        declared = kind._declaration
        name = declared.id or os.path.splitext(os.path.basename(path))[0]
        self._config = Signature(kind.__init__)
        self._service = Service(declared.service or name, kind, declared.service_version, _abi.BH_SERVICE_SHARED if declared.shared else 0)
        self._provides = PointerList([self._service.raw] if self._service.methods else [])
        needs = [(0, need) for need in declared.needs] + [(_abi.BH_NEED_OPTIONAL, need) for need in declared.wants]
        self._needs = PointerList([_abi.bh_need(sizeof(_abi.bh_need), flags, _abi.c_text(need), 1) for flags, need in needs])
        self.raw = _abi.bh_plugin(
            size=sizeof(_abi.bh_plugin),
            abi_version=_abi.BH_ABI_VERSION,
            id=_abi.c_text(name),
            version=_abi.c_text(declared.version),
            provides=self._provides.address,
            needs=self._needs.address,
            descriptor_limit=declared.descriptor_limit,
            create=_abi.bh_create_fn(self._create),
            start=_callbacks.entry(_abi.bh_hook_fn, "on_start"),
            stop=_callbacks.entry(_abi.bh_hook_fn, "on_stop"),
            destroy=_callbacks.entry(_abi.bh_plain_fn, "on_destroy", is_last=True),
            save=_callbacks.entry(_abi.bh_hook_fn, "on_save"),
            summary=_abi.c_text(summary_of(kind)),
            config_schema=schema_text(self._config.arguments),
            grants=None if declared.grants is None else json.dumps(declared.grants).encode(),
        )

    def _create(self, context: int, config: int, instance: int, error: int) -> int:
        link = Link(context, self._guest.loop)
        self._log.attach(link)
        try:
            positional, named = self._config.bind(decode(config, "config"), "config")
            plugin = self._kind.__new__(self._kind)
            plugin.context = Context(link)
            plugin.inherited_state = decode(link.extension("upgrade", _abi.bh_upgrade_ext).state(context))
            self._kind.__init__(plugin, *positional, **named)
        except BaseException as exception:
            link.close()
            return _store_error(exception, error)
        c_void_p.from_address(instance).value = _callbacks.register(_Instance(link, self._service, plugin, self._guest))
        return 0


_manifests: list[_Manifest] = []


def _print_stacks_at_a_fault() -> None:
    """The host ends a call that hangs with SIGXCPU. Each handler then passes its signal on to the helper's own."""
    # The host quotes the first lines of the last stack, which must be Python's.
    faulthandler.enable(all_threads=True, **({"c_stack": False} if sys.version_info >= (3, 14) else {}))
    faulthandler.register(signal.SIGXCPU, all_threads=True, chain=True)


def _adopt_environment() -> None:
    """`os.environ` is a copy from the interpreter's start. The sandbox and the entry's `env` have changed the real one since."""
    entries, variables, index = POINTER(c_char_p).in_dll(CDLL(None), "environ"), dict[bytes, bytes](), 0
    while entries and (entry := entries[index]) is not None:
        name, _, value = entry.partition(b"=")
        variables.setdefault(name, value)
        index += 1
    for name in os.environb.keys() - variables.keys():
        del os.environb[name]
    os.environb.update({name: value for name, value in variables.items() if name and os.environb.get(name) != value})
    if "TZ" in os.environ:
        time.tzset()


def _load(path: bytes, text: bytes, error: int, imported: int) -> int | None:
    """`text` is `path`, or a copy of what that had before an upgrade that failed."""
    log = LogBridge()
    try:
        _print_stacks_at_a_fault()
        _adopt_environment()
        _bytecode.refuse_stale()
        if sys.flags.no_site:
            from ._confined_site import run_site

            run_site()
        _manifests.append(_Manifest(os.fsdecode(path), os.fsdecode(text), log))
        c_void_p.from_address(imported).value = addressof(_manifests[-1].imported)
    except BaseException as exception:
        log.attach(None)
        _store_error(exception, error)
        return None
    return addressof(_manifests[-1].raw)


def main() -> None:
    _abi.library_path = os.path.join(os.path.dirname(sys.argv[0]) or ".", "bulkhead-helper.so")
    faulthandler.disable()  # under PYTHONFAULTHANDLER, the helper would replace its handlers and `_load` not set them again
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[attr-defined]
    words = list(sys.argv)
    if "--sandbox" in words:
        from ._confined_site import arguments_for_grants

        words += arguments_for_grants("--spawn" in words)
    del sys.argv[1:]
    arguments = (c_char_p * len(words))(*map(os.fsencode, words))
    _abi.library().bh_helper_main(len(words), arguments, CFUNCTYPE(c_void_p, c_char_p, c_char_p, c_void_p, c_void_p)(_load))
