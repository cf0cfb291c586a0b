# PyInstaller's part of the bundle: Python, its standard library and Qt. Run build_bundle.py.
import json
import sys
from pathlib import Path

sys.path.insert(0, SPECPATH)
from contents import frozen_modules, unfrozen_modules

from cilner import __version__

icon = str(Path(workpath).parent / "cilner.png") if sys.platform != "linux" else None
analysis = Analysis(
    [str(Path(SPECPATH) / "launcher.py")],
    hiddenimports=frozen_modules(),
    excludes=unfrozen_modules(),
    # As plain files, so that a user can replace them: the LGPL asks for that.
    module_collection_mode={"PySide6": "py", "shiboken6": "py"},
)
(Path(workpath).parent / "binaries.json").write_text(
    json.dumps([source for _, source, kind in analysis.binaries if kind != "SYMLINK"])
)
program = EXE(
    PYZ(analysis.pure),
    analysis.scripts,
    exclude_binaries=True,
    name="cilner",
    icon=icon,
    # On Windows a console program can print, and hides its console after a double click.
    console=sys.platform != "darwin",
    hide_console="hide-early" if sys.platform == "win32" else None,
    upx=False,
)
folder = COLLECT(program, analysis.binaries, analysis.datas, name="cilner", upx=False)
if sys.platform == "darwin":
    BUNDLE(folder, name="cilner.app", icon=icon, version=__version__)
