"""The declarations of the C headers that this package uses. A test compares them with the headers.

A struct that begins with its size, or that the runtime owns, may end early. Each pointer to a struct
is a plain address.
"""

import functools
import math
import os
from ctypes import CDLL, CFUNCTYPE, Structure, c_char, c_char_p, c_int32, c_int64, c_uint32, c_uint64, c_void_p
from typing import Any

BH_ABI_VERSION = 3
BH_FOREVER = 0xFFFFFFFF
BH_NULL, BH_BOOL, BH_INTEGER, BH_DOUBLE, BH_STRING, BH_BYTES, BH_LIST, BH_MAP, BH_LENT_FILE = range(9)
BH_LEND_READ = 1
BH_LEND_WRITE = 2
BH_LENDERS_POSITION = -1
BH_VALUE_MAX_DEPTH = 256
BH_VALUE_MAX_SIZE = 64 * 1024 * 1024
BH_EVENT_QUEUE_SIZE = 1024
BH_ITEMS_WINDOW = 262144
BH_LOG_DEBUG, BH_LOG_INFO, BH_LOG_WARNING, BH_LOG_ERROR = range(1, 5)
BH_HOST_SAFE_MODE = 2
BH_HOST_CONTROL = 4
BH_HOST_TAKES_FILES = 16
BH_PHASE_BOOTED = 2
BH_PHASE_SETTLED = 3
BH_PHASE_STOPPED = 5
BH_CHANGE_KIND_RELOAD, BH_CHANGE_KIND_RESTART, BH_CHANGE_KIND_ENABLE, BH_CHANGE_KIND_DISABLE, BH_CHANGE_KIND_UPGRADE = range(1, 6)
BH_NEED_OPTIONAL = 1
BH_SERVICE_SHARED = 1
BH_SERVICE_TAKES_ITEMS = 2
BH_SERVICE_TAKES_FILES = 4
BH_LOCK_DURABLE = 1
BH_REQUEST_SENDS_ITEMS = 2
BH_POLL_READ = 1

address, text, handle = c_void_p, c_char_p, c_uint64


def returning_status(*parameters: Any) -> Any:
    """The type of a function whose first parameter is the context."""
    return CFUNCTYPE(c_int32, address, *parameters)


def callback(*parameters: Any) -> Any:
    """The type of a function whose first parameter is `user` or `self`."""
    return CFUNCTYPE(None, address, *parameters)


bh_done_fn = callback(address)
bh_value_fn = callback(address, address)
bh_resource_fn = callback(address, handle)
bh_event_fn = bh_item_fn = callback(address)
bh_ready_fn = callback(c_uint32)
bh_request_fn = callback(address, address)
bh_hook_fn = callback(address, handle)
bh_plain_fn = callback()
bh_log_fn = callback(c_uint32, text, text)
bh_create_fn = CFUNCTYPE(c_int32, address, address, address, address)


class bh_error(Structure):
    _fields_ = [("status", c_int32), ("retryable", c_uint32), ("reason", c_char * 1016), ("fix", c_char * 512)]


class bh_lent_file(Structure):
    _fields_ = [
        ("size", c_uint32),
        ("access", c_uint32),
        ("descriptor", c_int64),
        ("position", c_int64),
        ("retain", bh_plain_fn),
        ("release", bh_plain_fn),
    ]


class bh_context(Structure):
    _fields_ = [
        ("abi_version", c_uint32),
        ("reserved", c_uint32),
        ("id", text),
        ("home", text),
        ("log", returning_status(c_uint32, text)),
        ("extension", CFUNCTYPE(address, address, text)),
        ("call", returning_status(text, text, address, c_uint32, bh_value_fn, address, address)),
        ("reply", returning_status(handle, address)),
        ("fail", returning_status(handle, address)),
        ("publish", returning_status(text, address)),
        ("subscribe", returning_status(text, bh_event_fn, address, address)),
        ("cancel", returning_status(handle)),
        ("release", returning_status(handle)),
        ("give_up", returning_status(address)),
    ]


class bh_request(Structure):
    _fields_ = [
        ("size", c_uint32),
        ("timeout_ms", c_uint32),
        ("handle", handle),
        ("caller", text),
        ("service", text),
        ("method", text),
        ("arguments", address),
        ("flags", c_uint32),
    ]


class bh_event(Structure):
    _fields_ = [("size", c_uint32), ("missed", c_uint32), ("topic", text), ("publisher", text), ("value", address)]


class bh_method(Structure):
    _fields_ = [
        ("size", c_uint32),
        ("reserved", c_uint32),
        ("name", text),
        ("summary", text),
        ("arguments", text),
        ("reply", text),
        ("yields", text),
        ("takes", text),
        ("details", text),
        ("annotations", text),
    ]


class bh_service(Structure):
    _fields_ = [
        ("size", c_uint32),
        ("version", c_uint32),
        ("name", text),
        ("serve", bh_request_fn),
        ("abandoned", bh_hook_fn),
        ("flags", c_uint32),
        ("reserved", c_uint32),
        ("summary", text),
        ("methods", address),
    ]


class bh_need(Structure):
    _fields_ = [("size", c_uint32), ("flags", c_uint32), ("service", text), ("min_version", c_uint32), ("max_version", c_uint32)]


class bh_plugin(Structure):
    _fields_ = [
        ("size", c_uint32),
        ("abi_version", c_uint32),
        ("id", text),
        ("version", text),
        ("provides", address),
        ("needs", address),
        ("descriptor_reserve", c_uint32),
        ("descriptor_limit", c_uint32),
        ("create", bh_create_fn),
        ("start", bh_hook_fn),
        ("stop", bh_hook_fn),
        ("destroy", bh_plain_fn),
        ("save", bh_hook_fn),
        ("summary", text),
        ("config_schema", text),
        ("grants", text),
    ]


class bh_host_options(Structure):
    _fields_ = [
        ("size", c_uint32),
        ("flags", c_uint32),
        ("home", text),
        ("user", address),
        ("log", bh_log_fn),
        ("wake", bh_plain_fn),
        ("log_level", c_uint32),
        ("descriptor_ceiling", c_uint32),
        ("helper", text),
        ("python", text),
    ]


class bh_config_layer(Structure):
    _fields_ = [("size", c_uint32), ("flags", c_uint32), ("path", text), ("value", text), ("setting", text)]


class bh_change_request(Structure):
    _fields_ = [("size", c_uint32), ("kind", c_uint32), ("id", text), ("layers", address)]


class bh_item_callbacks(Structure):
    _fields_ = [
        ("size", c_uint32),
        ("reserved", c_uint32),
        ("user", address),
        ("item", bh_item_fn),
        ("finished", bh_plain_fn),
        ("credit", bh_plain_fn),
    ]


class bh_lock_options(Structure):
    _fields_ = [("size", c_uint32), ("flags", c_uint32), ("wait_ms", c_uint32), ("grace_ms", c_uint32)]


class bh_items_ext(Structure):
    _fields_ = [
        ("size", c_uint32),
        ("call", returning_status(text, text, address, c_uint32, c_uint32, address, bh_value_fn, address, address)),
        ("accept", returning_status(handle, address)),
        ("send", returning_status(handle, address)),
        ("finish", returning_status(handle)),
        ("set_paused", returning_status(handle, c_uint32)),
    ]


class bh_data_ext(Structure):
    _fields_ = [("size", c_uint32), ("directory", returning_status(bh_value_fn, address, address))]


class bh_lock_ext(Structure):
    _fields_ = [("size", c_uint32), ("acquire", returning_status(text, address, bh_resource_fn, address, address))]


class bh_poll_ext(Structure):
    _fields_ = [("size", c_uint32), ("watch", returning_status(c_int64, c_uint32, bh_ready_fn, address, address))]


class bh_providers_ext(Structure):
    _fields_ = [("size", c_uint32), ("list", returning_status(text, bh_value_fn, address, address))]


class bh_report_ext(Structure):
    _fields_ = [
        ("size", c_uint32),
        ("set_details", returning_status(address)),
        ("set_degraded", returning_status(address)),
        ("set_loading", returning_status(c_uint32)),
        ("add_event", returning_status(text, text)),
        ("conceal", returning_status(text, c_uint32)),
    ]


class bh_timer_ext(Structure):
    _fields_ = [("size", c_uint32), ("now_ns", address), ("after", returning_status(c_uint32, bh_done_fn, address, address))]


class bh_upgrade_ext(Structure):
    _fields_ = [("size", c_uint32), ("state", CFUNCTYPE(address, address))]


# In a helper, the library that runs it, which has these functions too.
library_path: str | None = None


@functools.cache
def library() -> Any:
    """Loaded at its first use, so that a plugin's class can be tested without it."""
    carried = os.path.join(os.path.dirname(__file__), "native", "libbulkhead-1.dll" if os.name == "nt" else "libbulkhead.so.1")
    loaded = CDLL(library_path or os.environ.get("BULKHEAD_LIBRARY") or (carried if os.path.exists(carried) else os.path.basename(carried)))
    loaded.bh_runtime_context.restype = address
    return loaded


def milliseconds(seconds: float | None) -> int:
    if seconds is None or seconds * 1000 >= BH_FOREVER:
        return BH_FOREVER
    return max(math.ceil(seconds * 1000), 0)


def c_text(words: str) -> bytes:
    if "\0" in words:
        raise ValueError("a name or a path must not hold a NUL")
    return words.encode("utf-8", "surrogatepass")


def c_path(path: "str | os.PathLike[str]") -> bytes:
    c_text(os.fspath(path))
    return os.fsencode(path)


def python_text(data: bytes) -> str:
    try:
        return data.decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        return data.decode("utf-8", "backslashreplace")
