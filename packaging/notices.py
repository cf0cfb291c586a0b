"""The notices for others' work in the bundle, from the licence files that came with it."""

import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import Distribution
from pathlib import Path
from typing import NamedTuple

LICENCES = Path(__file__).with_name("licences")
_LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_QT = """\
This program uses Qt and Qt for Python {version}, copyright The Qt Company Ltd. and others, under
the GNU Lesser General Public License, version 3. That licence, and the GNU General Public License
which it builds on, are at the end of this file. The libraries are unchanged, and are separate
files in the folders PySide6 and shiboken6. You may replace them with another build, and may
reverse-engineer this program to debug such a change. Their source, with the licences of the code
that Qt itself includes, is at https://download.qt.io/official_releases/ (see qt and QtForPython).
"""


class Notice(NamedTuple):
    name: str
    licence: str
    text: str


def write_notices(
    path: Path, distributions: Mapping[str, Distribution], binaries: Iterable[Path]
) -> None:
    """`binaries` are the libraries that PyInstaller took, as they lie on this machine."""
    others = (found for name, found in distributions.items() if name != "cilner")
    notices = [_of_python(), *map(of_distribution, others), *_of_system(binaries)]
    blocks = [
        "cilner is under the MIT licence, in LICENSE.txt. This bundle also holds the work below.",
        _QT.format(version=distributions["pyside6-essentials"].version),
        "\n".join(f"{notice.name}: {notice.licence}" for notice in notices),
        *(_section(notice.name, notice.text) for notice in notices if notice.text),
        *(_section(file.stem, _read(file)) for file in sorted(LICENCES.iterdir())),
    ]
    path.write_text("\n\n".join(blocks), encoding="utf-8")


def of_distribution(distribution: Distribution) -> Notice:
    fields = distribution.metadata
    classes = (c for c in fields.get_all("Classifier") or () if c.startswith("License ::"))
    stated = (fields.get_all("License") or [""])[0].strip()
    licence = (
        (fields.get_all("License-Expression") or [""])[0]
        or (stated if "\n" not in stated else "")
        or ", ".join(name.rpartition(" :: ")[2] for name in classes)
    )
    texts = [
        f"--- {file.as_posix()} ---\n{_read(path)}"
        for file in distribution.files or ()
        if _is_licence(Path(file)) and (path := Path(str(file.locate()))).is_file()
    ]
    links = "\n".join((fields.get_all("Home-page") or []) + (fields.get_all("Project-URL") or []))
    text = "\n\n".join(texts) or f"It comes with no licence file. It states: {stated or licence}"
    name = f"{distribution.name} {distribution.version}"
    return Notice(name, licence or "see below", f"{links}\n\n{text}".strip())


def _is_licence(file: Path) -> bool:
    if file.parts[0].endswith(".dist-info") and "licenses" in file.parts:
        return True
    is_text = file.suffix not in (".py", ".pyc", ".pyi", ".so", ".pyd", ".json")
    return is_text and bool(_LICENCE_FILE.match(file.name))


def _of_python() -> Notice:
    places = Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix)
    texts = [_read(file) for place in places if (file := place / "LICENSE.txt").is_file()]
    return Notice(f"Python {platform.python_version()}", "PSF-2.0", "".join(texts[:1]))


def _of_system(binaries: Iterable[Path]) -> Iterator[Notice]:
    """Debian and Ubuntu can say whose a library is. Elsewhere it is only named."""
    own = {Path(prefix).resolve() for prefix in (sys.prefix, sysconfig.get_path("stdlib"))}
    libraries = {p.resolve() for p in binaries if not own & set(p.resolve().parents)}
    names = {p.name for p in libraries if not p.name.startswith(("libpython", "python"))}
    owners = _debian_owners(names)
    for package in sorted(set(owners.values())):
        terms = Path("/usr/share/doc") / package / "copyright"
        files = ", ".join(sorted(name for name, owner in owners.items() if owner == package))
        origin = f"{files}\nUnchanged. For its source: apt-get source {package}\n\n"
        text = origin + (_read(terms) if terms.is_file() else "")
        yield Notice(f"{package} (system library)", "see below", text)
    for name in sorted(names - set(owners)):
        yield Notice(f"{name} (system library)", "not known to this script", "")
    common = Path("/usr/share/common-licenses/LGPL-2.1")
    if owners and common.is_file():
        yield Notice("LGPL-2.1", "a licence that some system libraries refer to", _read(common))


def _debian_owners(names: set[str]) -> dict[str, str]:
    if not (names and shutil.which("dpkg-query")):
        return {}
    patterns = [f"*/{name}" for name in names]
    answer = subprocess.run(["dpkg-query", "-S", *patterns], capture_output=True, text=True)
    found = re.findall(r"^([a-z0-9.+-]+)(?::\w+)?: .*/(.+)$", answer.stdout, re.MULTILINE)
    return {name: package for package, name in found}


def _section(title: str, text: str) -> str:
    return f"{'=' * 100}\n{title}\n{'=' * 100}\n\n{text.rstrip()}\n"


def _read(path: Path) -> str:
    return path.read_text("utf-8", "replace")
