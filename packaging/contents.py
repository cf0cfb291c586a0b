"""What goes into the bundle: cilner's requirements, copied as they are installed.

torch, transformers and spaCy import by name, read their own source and look for entry points.
Freezing them breaks in ways that show only when some model is loaded; copies cannot.
"""

import pkgutil
import py_compile
import shutil
import sys
import sysconfig
import tomllib
from collections.abc import Iterable, Iterator
from importlib import metadata, util
from pathlib import Path, PurePath

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[1]
OWN_PACKAGES = ("cilner", "cilner_desktop", "cilner_labelstudio")
# PyInstaller knows which of Qt's libraries and plug-ins a module needs, and leaves out the rest.
QT_DISTRIBUTIONS = ("pyside6-essentials", "shiboken6")
QT_MODULES = ("QtCore", "QtGui", "QtWidgets", "QtSvg", "QtOpenGL", "QtOpenGLWidgets", "QtTest")
# readline and gdbm are under the GPL.
UNUSED_STANDARD_MODULES = {
    *("readline", "_gdbm", "_dbm", "nis", "tkinter", "_tkinter", "turtle", "turtledemo"),
    *("idlelib", "lib2to3", "ensurepip", "venv", "test", "antigravity", "this", "pydoc_data"),
}
_UNUSED = ("torch/include/", "torch/test/", "torch/share/", "torch/bin/test_", "torch/bin/protoc")
_ABOUT_THIS_INSTALL = {"direct_url.json", "RECORD", "INSTALLER", "REQUESTED"}


def required_distributions(requirement: str) -> dict[str, metadata.Distribution]:
    """The installed distributions that a requirement needs on this platform, with its own."""
    found: dict[str, metadata.Distribution] = {}
    waiting, seen = [Requirement(requirement)], set()
    while waiting:
        wanted = waiting.pop()
        name = canonicalize_name(wanted.name)
        for extra in {"", *wanted.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                found[name] = metadata.distribution(name)
                listed = _own_requirements(extra) if name == "cilner" else found[name].requires
                needs = map(Requirement, listed or ())
                waiting += (n for n in needs if not n.marker or n.marker.evaluate({"extra": extra}))
    return dict(sorted(found.items()))


def _own_requirements(extra: str) -> list[str]:
    """From the checkout, as an editable install's own list is only as new as the install."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    return list(project["optional-dependencies"][extra] if extra else project["dependencies"])


def is_shipped(path: PurePath) -> bool:
    """Whether a file that a distribution installed is needed to run it."""
    return not (
        path.parts[0] == ".."
        or path.suffix in (".pyc", ".pth")
        or "tests" in path.parts[1:-1]
        or path.as_posix().startswith(_UNUSED)
        or (path.parts[0].endswith(".dist-info") and path.name in _ABOUT_THIS_INSTALL)
    )


def copy_packages(distributions: Iterable[metadata.Distribution], folder: Path) -> None:
    files = {
        PurePath(file): Path(str(distribution.locate_file(file)))
        for distribution in distributions
        for file in distribution.files or ()
    }
    # An editable install lists none of its modules.
    for name in OWN_PACKAGES:
        spec = util.find_spec(name)
        assert spec and spec.origin
        root = Path(spec.origin).parent
        files |= {path.relative_to(root.parent): path for path in root.rglob("*")}
    for relative, source in files.items():
        if is_shipped(relative) and source.is_file():
            (folder / relative).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, folder / relative)
            if source.suffix == ".py":
                write_bytecode(source, folder / relative)


def write_bytecode(source: Path, copy: Path) -> None:
    """Bytecode that holds whatever an archive does to files' times. A bundle writes none itself."""
    target, installed = (Path(util.cache_from_source(str(path))) for path in (copy, source))
    status = source.stat()
    stamp = b"".join(n.to_bytes(4, "little") for n in (0, int(status.st_mtime), status.st_size))
    compiled = installed.read_bytes() if installed.is_file() else b""
    if compiled.startswith(util.MAGIC_NUMBER + stamp):
        # The installer's bytecode is fresh. It needs only the header of an unchecked hash.
        header = util.MAGIC_NUMBER + b"\1\0\0\0" + util.source_hash(source.read_bytes())
        target.parent.mkdir(exist_ok=True)
        target.write_bytes(header + compiled[len(header) :])
    else:
        unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
        py_compile.compile(str(copy), str(target), invalidation_mode=unchecked, quiet=2)


def frozen_modules() -> list[str]:
    """PyInstaller does not look into the copied packages, so it takes all that they could need."""
    library = Path(sysconfig.get_path("stdlib"))
    names = sorted(sys.stdlib_module_names - UNUSED_STANDARD_MODULES)
    standard = [m for name in names if util.find_spec(name) for m in _with_members(name, library)]
    return [*standard, *(f"PySide6.{name}" for name in QT_MODULES)]


def unfrozen_modules() -> list[str]:
    """Every installed package but Qt."""
    installed = {
        module
        for module, owners in metadata.packages_distributions().items()
        if module.isidentifier() and not {*map(canonicalize_name, owners)} & {*QT_DISTRIBUTIONS}
    }
    return sorted({*installed, *OWN_PACKAGES} - sys.stdlib_module_names | UNUSED_STANDARD_MODULES)


def _with_members(name: str, parent: Path) -> Iterator[str]:
    yield name
    folder = parent / name.rpartition(".")[2]
    for member in pkgutil.iter_modules([str(folder)]):
        if member.name not in ("test", "tests", "__main__"):
            yield from _with_members(f"{name}.{member.name}", folder)
