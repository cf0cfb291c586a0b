"""Packs a saved pipeline as a wheel, laid out as `spacy package` would.

That command needs a build tool and the network, and copies the weights several times over.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipInfo

from wheel.wheelfile import WheelFile

TAG = "py3-none-any"
_MODULE = """from pathlib import Path

from spacy.util import get_model_meta, load_model_from_init_py

__version__ = get_model_meta(Path(__file__).parent)["version"]


def load(**overrides):
    return load_model_from_init_py(__file__, **overrides)
"""


def package_name(meta: Mapping[str, Any]) -> str:
    """What `spacy.load` and `import` call the installed pipeline."""
    return f"{meta['lang']}_{meta['name']}"


def wheel_in(export: Path) -> tuple[Path, str]:
    """The path of an export's wheel, and the name of the package in it."""
    meta = json.loads((export / "meta.json").read_bytes())
    return export / f"{package_name(meta)}-{meta['version']}-{TAG}.whl", package_name(meta)


def write_wheel(export: Path, meta: Mapping[str, Any]) -> None:
    path, package = wheel_in(export)
    release = f"{package}-{meta['version']}"
    info = f"{release}.dist-info"
    members: dict[str, Path | str] = {
        f"{package}/__init__.py": _MODULE,
        f"{package}/meta.json": export / "meta.json",
        **{
            f"{package}/{release}/{file.relative_to(export).as_posix()}": file
            for file in sorted(filter(Path.is_file, export.rglob("*")))
        },
        f"{info}/METADATA": _metadata(meta, (export / "README.md").read_text("utf-8")),
        f"{info}/entry_points.txt": f"[spacy_models]\n{package} = {package}\n",
        f"{info}/WHEEL": (
            f"Wheel-Version: 1.0\nGenerator: cilner\nRoot-Is-Purelib: true\nTag: {TAG}\n"
        ),
    }
    with _Wheel(path, "w") as wheel:
        for name, source in members.items():
            wheel.writestr(name, source.read_bytes() if isinstance(source, Path) else source)


class _Wheel(WheelFile):  # type: ignore[misc]
    """Its members, RECORD too, have one fixed date, so that equal exports are equal wheels."""

    def writestr(self, name: str, content: bytes | str) -> None:
        member = ZipInfo(name)
        member.external_attr = 0o100644 << 16
        # Weights hardly compress.
        is_weights = name.endswith(("tensors", ".onnx"))
        super().writestr(member, content, ZIP_STORED if is_weights else ZIP_DEFLATED)


def _metadata(meta: Mapping[str, Any], card: str) -> str:
    fields = [
        ("Metadata-Version", "2.1"),
        ("Name", package_name(meta)),
        ("Version", meta["version"]),
        ("Summary", " ".join(meta["description"].split())[:200]),
        ("License", meta["license"]),
        *(("Requires-Dist", requirement) for requirement in meta["requirements"]),
        ("Description-Content-Type", "text/markdown"),
    ]
    return "".join(f"{name}: {value}\n" for name, value in fields if value) + "\n" + card
