import pytest

from lexicon import install, start


@pytest.fixture
def read(monkeypatch):
    """The texts that the model has been given. The model is `lexicon`'s."""
    return install(monkeypatch)


@pytest.fixture
def project(tmp_path, read):
    with start(tmp_path / "project") as made:
        yield made
