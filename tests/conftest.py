import os
import re
import shutil
import string
from itertools import chain
from pathlib import Path

import pytest
from hypothesis import settings
from typer.testing import CliRunner

import corpus
from adoptable import hub_tagger, spacy_pipeline, tagger_project  # noqa: F401
from cilner import Project
from cilner.cli import build_app

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# Sums round differently with the number of threads, and tiny models gain nothing from more.
os.environ.setdefault("OMP_NUM_THREADS", "1")

SLOWEST = ("test_real_server", "test_update", "test_ray", "test_pretrained", "test_new_process")


def pytest_collection_modifyitems(items):
    """The slowest files go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.stem not in SLOWEST)


@pytest.fixture(autouse=True)
def user_folders(tmp_path_factory, monkeypatch):
    """Keeps every test out of the real settings and data folders."""
    home = tmp_path_factory.mktemp("user")
    monkeypatch.setenv("CILNER_HOME", str(home))
    monkeypatch.delenv("CILNER_MODEL", raising=False)
    return home


@pytest.fixture
def cli():
    """Runs a command in this process. It must succeed unless `fails`, and never crash."""

    def run(*arguments, fails=False, stdin=None):
        words = [str(getattr(argument, "path", argument)) for argument in arguments]
        result = CliRunner().invoke(build_app(), words, input=stdin, catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result

    return run


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public corpora are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of a randomly initialised BERT that knows the words of `corpus`."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    source = Path(corpus.__file__).read_text("utf-8").partition("# No test trains")[0]
    words = sorted(set(re.findall(r"[A-Za-z]+", source)))
    letters = string.ascii_letters + string.digits + string.punctuation
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    vocabulary = dict.fromkeys([*special, *letters, *(f"##{c}" for c in letters), *words])
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=48,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
    )
    torch.manual_seed(0)
    model = BertModel(config)
    # Random position vectors would drown the words, as a pretrained encoder's do not.
    model.embeddings.position_embeddings.weight.data *= 0.05
    # Added last, so that the other weights do not depend on them.
    vocabulary |= dict.fromkeys(" ".join(chain(*corpus.UNSEEN_NAMES.values())).split())
    model.resize_token_embeddings(len(vocabulary), mean_resizing=False)
    folder = tmp_path_factory.mktemp("tiny-encoder")
    model.save_pretrained(folder)
    ids = {piece: index for index, piece in enumerate(vocabulary)}
    BertTokenizer(vocab=ids, do_lower_case=False).save_pretrained(folder)
    return folder


@pytest.fixture
def project(tmp_path, tiny_encoder):
    """An empty project."""
    with Project.create(tmp_path / "project", encoder=str(tiny_encoder)) as empty:
        yield empty


@pytest.fixture(scope="session")
def snapshots(tmp_path_factory, tiny_encoder):
    """Trains the two shared projects once. Tests get copies, from `trained` and `updated`."""
    folder = tmp_path_factory.mktemp("snapshots")
    with Project.create(folder / "trained", encoder=str(tiny_encoder)) as first:
        first.import_documents("travel", corpus.sentences(corpus.TRAVEL, 130, ["PER", "LOC"]))
        first.update(accept=True)
    shutil.copytree(folder / "trained", folder / "updated")
    with Project(folder / "updated") as second:
        second.import_documents("medicine", corpus.sentences(corpus.MEDICINE, 50, ["DRUG"]))
        second.update(accept=True)
    return folder


@pytest.fixture
def trained(snapshots, tmp_path):
    """A project whose accepted version 1 knows PER and LOC."""
    with Project(shutil.copytree(snapshots / "trained", tmp_path / "trained")) as copy:
        yield copy


@pytest.fixture
def updated(snapshots, tmp_path):
    """`trained`, and then an accepted version 2 from text marked only for DRUG."""
    with Project(shutil.copytree(snapshots / "updated", tmp_path / "updated")) as copy:
        yield copy
