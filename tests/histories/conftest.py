import pytest

from histories import rote


@pytest.fixture(autouse=True)
def rote_learner(monkeypatch):
    rote.enlist(monkeypatch)
