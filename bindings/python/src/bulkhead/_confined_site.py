"""The module `site` for a plugin in a sandbox, whose interpreter is started without it.

`site` runs the code in each .pth file of the environment, which a dependency may have put there. So
this first finds the places that it would add, and runs none of that. The sandbox grants those, and
then `site` runs inside it.
"""

import ctypes
import os
import site
import sys
from collections.abc import Iterator
from pathlib import Path

_ARCHIVES = (".zip", ".egg", ".whl", ".pyz")


def _settings_of_venv() -> Path | None:
    folder = Path(os.path.abspath(sys.executable)).parent
    return next((path for path in (folder / "pyvenv.cfg", folder.parent / "pyvenv.cfg") if os.path.isfile(path)), None)


def _lines_of(path: Path) -> list[str]:
    try:
        return [line.strip() for line in path.read_text("utf-8-sig", "surrogateescape").splitlines()]
    except OSError:
        return []


def _site_directories(settings: Path | None) -> list[Path]:
    own = list(settings.parent.glob("lib*/p*/site-packages")) if settings else []
    if settings and "include-system-site-packages=false" in (line.replace(" ", "").lower() for line in _lines_of(settings)):
        return own
    users = [site.getusersitepackages()] if site.check_enableusersite() else []
    if users and os.path.isdir(users[0]):
        os.environ["PYTHONUSERBASE"] = site.getuserbase()  # for its children, which have another HOME
    return own + [Path(place) for place in (*users, *site.getsitepackages([sys.base_prefix]))]


def _kind_of(place: Path) -> str:
    """A project, as `pip install -e` puts on the path, has more in it than its modules."""
    is_installed = place.is_relative_to(Path(sys.base_prefix, "lib")) or place == Path(os.__file__).parent
    is_library = place.suffix in _ARCHIVES if os.path.isfile(place) else place.name in ("site-packages", "dist-packages", "lib-dynload")
    return "library" if is_installed or is_library else "project"


def _places(may_spawn: bool) -> Iterator[tuple[str, Path]]:
    settings = _settings_of_venv()
    sites = [place for place in _site_directories(settings) if os.path.isdir(place)]
    lines = [(folder, line) for folder in sites for path in folder.glob("*.pth") for line in _lines_of(path)]
    named = [folder / line for folder, line in lines if line and not line.startswith(("#", "import ", "import\t"))]
    for place in (Path(os.path.abspath(each)) for each in (*map(Path, sys.path), *sites)):
        yield _kind_of(place), place
    # A dependency wrote those lines. So they count for what they lead to, and grant no single file, which may be the user's.
    for place in (Path(os.path.abspath(each)) for each in named if os.path.isdir(each)):
        yield _kind_of(Path(os.path.realpath(place))), place
    own = [Path(sys.base_prefix, "lib"), Path("/etc/python{}.{}".format(*sys.version_info))]
    own += [settings, settings.parent / "lib"] if settings else []
    if may_spawn:
        own.append(Path(sys.executable))
        # People put keys into the script that activates an environment.
        scripts = [path for path in settings.parent.glob("bin/*") if "activate" not in path.name.lower()] if settings else []
        own += [path for path in scripts if os.access(path, os.X_OK) and not path.is_symlink()]
    yield from (("library", place) for place in own)


def arguments_for_grants(may_spawn: bool) -> list[str]:
    """A sandbox must let the interpreter import, and find the libraries that its modules need."""
    return [f"--python-{kind}={place}" for kind, place in dict.fromkeys(_places(may_spawn)) if os.path.exists(place)]


def run_site() -> None:
    """Inside the sandbox. From here on the interpreter is as if it had started in the usual way."""
    # `multiprocessing` would pass the flag on to its interpreters.
    no_site = type(sys.flags).__match_args__.index("no_site")  # type: ignore[attr-defined]
    ctypes.pythonapi.PyStructSequence_SetItem(ctypes.py_object(sys.flags), ctypes.c_ssize_t(no_site), ctypes.py_object(0))
    site.main()
