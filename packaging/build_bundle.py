"""Builds the app for this platform, from the environment that runs this script.

    pip install ".[bundle]"
    python packaging/build_bundle.py [FOLDER] [--archive]

The bundle has that environment's build of torch: for the CPU, or for CUDA.
"""

import argparse
import json
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
from importlib import metadata, resources
from pathlib import Path

HERE = Path(__file__).resolve().parent
ICON_PIXELS = 512


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, default=HERE.parent / "dist")
    parser.add_argument("--archive", action="store_true", help="also pack it into one file")
    options = parser.parse_args()
    try:
        app = build(options.folder.resolve())
        print(archive(app) if options.archive else app)
    except metadata.PackageNotFoundError as error:
        sys.exit(f'Error: {error.name} is not installed. Run: pip install ".[bundle]"')
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Error: {error}")


def build(folder: Path) -> Path:
    metadata.version("pyinstaller")
    from contents import QT_DISTRIBUTIONS, copy_packages, required_distributions
    from launcher import packages_folder
    from notices import write_notices

    distributions = required_distributions("cilner[all]")
    is_mac = sys.platform == "darwin"
    app = folder / ("cilner.app" if is_mac else "cilner")
    if app.exists():
        sys.exit(f"Error: {app} exists. Delete it, or name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="building-", dir=folder) as name:
        work = Path(name)
        draw_icon(work / "cilner.png")
        print("Freezing Python and Qt", file=sys.stderr)
        places = ["--workpath", work, "--distpath", work / "built", "--log-level", "WARN"]
        run(sys.executable, "-m", "PyInstaller", HERE / "cilner.spec", *places)
        built = work / "built" / app.name
        program = built / "Contents/MacOS/cilner" if is_mac else built / "cilner"
        papers = built / "Contents/Resources" if is_mac else built

        print(f"Copying the packages, with torch {metadata.version('torch')}", file=sys.stderr)
        copied = (found for key, found in distributions.items() if key not in QT_DISTRIBUTIONS)
        copy_packages(copied, packages_folder(program))
        binaries = map(Path, json.loads((work / "binaries.json").read_bytes()))
        write_notices(papers / "THIRD-PARTY-NOTICES.txt", distributions, binaries)
        shutil.copy(HERE.parent / "LICENSE", papers / "LICENSE.txt")
        if is_mac:
            run("codesign", "--force", "--deep", "--sign", "-", built)
        elif sys.platform == "linux":
            for file in (*(HERE / "linux").iterdir(), work / "cilner.png"):
                shutil.copy(file, built)
        built.rename(app)
    return app


def draw_icon(path: Path) -> None:
    from PySide6.QtCore import QByteArray
    from PySide6.QtGui import QImage, QPainter
    from PySide6.QtSvg import QSvgRenderer

    drawing = (resources.files("cilner_desktop") / "icons" / "app.svg").read_bytes()
    image = QImage(ICON_PIXELS, ICON_PIXELS, QImage.Format.Format_ARGB32)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(QByteArray(drawing)).render(painter)
    image.save(str(path))


def archive(app: Path) -> str:
    """A tar file keeps links and the right to run, which a zip file would lose."""
    name = f"cilner-{metadata.version('cilner')}-{platform.system()}-{platform.machine()}".lower()
    if sys.platform == "win32":
        return shutil.make_archive(str(app.parent / name), "zip", app.parent, app.name)
    with tarfile.open(app.parent / f"{name}.tar.gz", "w:gz", compresslevel=4) as packed:
        packed.add(app, app.name)
    return str(packed.name)


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr)


if __name__ == "__main__":
    main()
