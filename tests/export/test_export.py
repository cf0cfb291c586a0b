"""What `cilner export` writes, and what it leaves alone."""

import base64
import csv
import hashlib
import json
import zipfile
from pathlib import Path

import pytest
import spacy
from spacy.cli.package import package

from cilner import CilnerError
from cilner.export import destination
from cilner.model.bundle import Bundle
from cilner.scratch import SCRATCH
from cilner.spacy_base import blank_pipeline


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_an_export_replaces_an_earlier_one(cli, updated, tmp_path):
    folder = tmp_path / "deep" / "a$b ü"
    assert "pip install" in cli("export", updated, folder, "--version", 1, "--wheel").stdout
    (folder / ".DS_Store").touch()
    assert repr(str(folder)) in cli("export", updated, folder).stdout
    assert Bundle.read(folder / "cilner").manifest.version == 2
    assert spacy.load(folder).meta["version"].startswith("2.0.0+h")
    assert list(folder.parent.iterdir()) == [folder] and not list(folder.glob("*.whl"))


def test_the_working_folder_is_filled_and_not_swapped(updated, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    updated.export(".", version=1, wheel=True)
    updated.export(".")
    assert contents(Path()).keys() == contents(updated.export(tmp_path / "there")).keys()
    assert Bundle.read(Path("cilner")).manifest.version == 2


@pytest.mark.parametrize("exported_before", [False, True])
@pytest.mark.parametrize("name", ["notes.txt", "vocab/notes.txt", ".git/HEAD"])
def test_a_folder_with_anything_else_in_it_is_refused(
    cli, updated, tmp_path, name, exported_before
):
    folder = updated.export(tmp_path / "out") if exported_before else tmp_path / "out"
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text("mine")
    before = contents(folder)
    assert "no part of a cilner export" in cli("export", updated, folder, fails=True).stderr
    assert "is a file" in cli("export", updated, folder / name, fails=True).stderr
    assert contents(folder) == before


@pytest.mark.parametrize("is_working_folder", [False, True])
@pytest.mark.parametrize("failing_rename", [0, 1, 2, 4])
def test_a_failure_leaves_the_earlier_export(
    updated, tmp_path, monkeypatch, failing_rename, is_working_folder
):
    folder = updated.export(tmp_path / "exports" / "out", version=1)
    monkeypatch.chdir(folder if is_working_folder else tmp_path)
    before, rename, renames = contents(folder.parent), Path.replace, []

    def fail(*arguments):
        raise OSError(28, "No space left on device")

    def fail_once(source, target):
        if SCRATCH not in str(target):
            renames.append(source)
            if len(renames) == failing_rename:
                fail()
        return rename(source, target)

    monkeypatch.setattr(destination, "_exchange", lambda *_: False)
    monkeypatch.setattr(Path, "replace", fail_once)
    if not failing_rename:
        monkeypatch.setattr(zipfile.ZipFile, "writestr", fail)
    with pytest.raises(CilnerError, match="No space left"):
        updated.export(folder, wheel=True)
    assert contents(folder.parent) == before


def test_a_project_with_no_version_exports_nothing(cli, project, tmp_path):
    assert "cilner update" in cli("export", project, tmp_path / "out", fails=True).stderr
    assert not (tmp_path / "out").exists()


def test_an_export_holds_no_document_and_no_local_path(updated, exported, tiny_encoder):
    everything = b"".join(contents(exported).values())
    for path in (tiny_encoder.parent, exported.parent):
        assert str(path).encode() not in everything
        assert json.dumps(str(path))[1:-1].encode() not in everything
    assert not [d.text for d in updated.dump() if d.text.encode() in everything]


def test_the_card_describes_the_version(updated, tmp_path, tiny_encoder):
    updated.types.edit("DRUG", description="a | b\n<script>")
    updated.types.rename("PER", "PERSON")
    card = (updated.export(tmp_path / "out") / "README.md").read_text("utf-8")
    after = updated.drift().types["PERSON"].after.counts
    assert r"| DRUG | a \| b \<script\> |  | 2 |" in card
    assert f"| PERSON | {100 * after.precision:.1f} | {100 * after.recall:.1f} |" in card
    assert "entities of version 1" in card
    assert f"DRUG {updated.versions[2].details['marks']['DRUG']} |" in card
    assert f"{tiny_encoder.name}. Its licence is not known" in card


def test_the_licence_is_the_base_models(updated, tmp_path, tiny_encoder):
    card = tiny_encoder / "README.md"
    card.write_text("---\nlicense: cc-by-4.0\n---\n")
    try:
        folder = updated.export(tmp_path / "out")
    finally:
        card.unlink()
    assert json.loads((folder / "meta.json").read_bytes())["license"] == "cc-by-4.0"


def test_the_wheel_is_whole_and_names_its_version_and_needs(exported):
    (path,) = exported.glob("en_cilner_updated-2.0.0+h????????-py3-none-any.whl")
    with zipfile.ZipFile(path) as wheel:
        info = path.name.removesuffix("-py3-none-any.whl") + ".dist-info"
        *record, last = csv.reader(wheel.read(f"{info}/RECORD").decode().splitlines())
        assert [row[0] for row in (*record, last)] == wheel.namelist()
        for name, digest, _ in record:
            expected = base64.urlsafe_b64encode(hashlib.sha256(wheel.read(name)).digest())
            assert digest == "sha256=" + expected.decode().rstrip("=")
        assert b"Requires-Dist: cilner>=" in wheel.read(f"{info}/METADATA")


def test_spacy_package_takes_an_export(exported, tmp_path):
    package(exported, tmp_path, create_sdist=False)
    (meta,) = tmp_path.glob("*/meta.json")
    assert any(
        need.startswith("cilner>=") for need in json.loads(meta.read_bytes())["requirements"]
    )
    (data,) = tmp_path.glob("*/en_cilner_updated/en_cilner_updated-*")
    assert "DRUG" in spacy.load(data).pipe_labels["cilner"]


@pytest.mark.parametrize(
    ("lang", "spacy_lang", "text", "tokens"),
    [
        ("de", "de", "z.B. in Köln.", "z.B. in Köln ."),
        ("zh", "zh", "在北京。", "在 北 京 。"),
        ("ja", "ja", "東京でiPhoneを買う。", "東 京 で iPhone を 買 う 。"),
        ("th", "th", "ไป กทม", "ไ ป ก ท ม"),
        ("ko", "ko", "서울 여행.", "서울 여행 ."),
        ("vi", "vi", "ở Hà Nội.", "ở Hà Nội ."),
        ("sw", "xx", "Yuko Nairobi.", "Yuko Nairobi ."),
        ("km", "xx", "កខគ", "ក ខ គ"),
    ],
)
def test_every_language_gets_a_tokenizer_that_reloads(tmp_path, lang, spacy_lang, text, tokens):
    blank_pipeline(lang).to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    assert (nlp.lang, [token.text for token in nlp(text)]) == (spacy_lang, tokens.split())
