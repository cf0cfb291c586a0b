"""A bundle as spaCy stores a pipe: in a folder, or in bytes."""

from dataclasses import replace
from pathlib import Path

import srsly

from cilner.model.bundle import PARTS, PRIVATE, Bundle, Manifest, damaged


def write_folder(bundle: Bundle, folder: Path) -> None:
    """Leaves no part of a model that was saved there before."""
    bundle = _shareable(bundle)
    bundle.write(folder)
    own = set(map(bundle.manifest.file_of, bundle.manifest.parts))
    for part in (folder / PARTS).iterdir():
        if part.name not in own:
            part.unlink()


def to_bytes(bundle: Bundle) -> bytes:
    bundle = _shareable(bundle)
    manifest = bundle.manifest.to_json()
    return bytes(srsly.msgpack_dumps({"manifest": manifest, "parts": dict(bundle.parts)}))


def from_bytes(data: bytes) -> Bundle:
    place = "The cilner pipe's data"
    try:
        fields = srsly.msgpack_loads(data)
        manifest = Manifest.from_json(fields["manifest"], place)
        bundle = Bundle(manifest, {name: fields["parts"][name] for name in manifest.parts})
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(place, "it is not what to_bytes wrote") from error
    bundle.verify()
    return bundle


def _shareable(bundle: Bundle) -> Bundle:
    bundle = without_local_paths(bundle)
    public = {name: bundle.parts[name] for name in bundle.parts if not name.startswith(PRIVATE)}
    digests = {name: bundle.manifest.parts[name] for name in public}
    return Bundle(replace(bundle.manifest, parts=digests), public)


def without_local_paths(bundle: Bundle) -> Bundle:
    """An encoder that came from a folder is known only by that folder's name."""
    encoder = Path(bundle.manifest.encoder)
    if not encoder.is_absolute():
        return bundle
    return Bundle(replace(bundle.manifest, encoder=encoder.name), bundle.parts)
