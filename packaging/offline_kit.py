"""Gathers all that a machine with no network needs: the wheels, and an encoder.

    python packaging/offline_kit.py FOLDER [--encoder NAME] [--extra NAME] [PIP OPTIONS]

Run it where cilner is installed, with the same system and version of Python as that machine has.
The wheels are of the versions installed here, so the kit has the same build of torch.
"""

import argparse
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from contents import ROOT, required_distributions

from cilner import CilnerError
from cilner.model.hub import ENGLISH_ENCODER, load_pretrained, transformers_hushed
from cilner.model.runtime.nvidia import TORCH_INDEX

INSTRUCTIONS = """\
In this folder, with Python {python}:

    python -m venv ENV
    ENV/bin/python -m pip install --no-index --find-links wheels "{requirement}"
    ENV/bin/cilner demo --encoder encoder
    ENV/bin/cilner init PROJECT --encoder encoder

On Windows, write Scripts for bin. The encoder is {encoder}, under its own licence.
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--encoder", default=ENGLISH_ENCODER, help="a Hub name or a folder")
    parser.add_argument("--extra", default="all", choices=("all", "desktop", "labelstudio", "none"))
    options, for_pip = parser.parse_known_args()
    extra = "" if options.extra == "none" else f"[{options.extra}]"
    try:
        save_encoder(options.encoder, options.folder / "encoder")
        gather_wheels(f"cilner{extra}", options.folder / "wheels", for_pip)
    except (CilnerError, OSError, metadata.PackageNotFoundError) as error:
        sys.exit(f"Error: {error}")
    except subprocess.CalledProcessError:
        sys.exit("Error: pip could not gather the wheels, for the reason above.")
    instructions = INSTRUCTIONS.format(
        python="{}.{}".format(*sys.version_info),
        requirement=f"cilner{extra}",
        encoder=Path(options.encoder).name,
    )
    (options.folder / "README.txt").write_text(instructions, encoding="utf-8")
    print(f"Copy {options.folder} to the other machine. {instructions}")


def save_encoder(name: str, folder: Path) -> None:
    model, tokenizer = load_pretrained(name)
    with transformers_hushed(progress_bars=False):
        model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def gather_wheels(requirement: str, folder: Path, for_pip: list[str]) -> None:
    installed = required_distributions(requirement)
    pins = [f"{name}=={found.version}" for name, found in installed.items() if name != "cilner"]
    wheel = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", str(folder)]
    torch = f"torch=={installed['torch'].version}"
    pins.remove(torch)
    # A build such as 2.6.0+cpu is on PyTorch's own index, unless pip has it already.
    if subprocess.run([*wheel, *for_pip, torch], capture_output=True).returncode:
        build = torch.partition("+")[2]
        source = ["--index-url", TORCH_INDEX + build] if build else for_pip
        subprocess.run([*wheel, *source, torch], check=True)
    with tempfile.TemporaryDirectory() as name:
        (listing := Path(name) / "pins.txt").write_text("\n".join(pins), encoding="utf-8")
        subprocess.run([*wheel, *for_pip, "-r", str(listing), str(ROOT)], check=True)


if __name__ == "__main__":
    main()
