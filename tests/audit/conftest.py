import pytest

import scripted


@pytest.fixture(autouse=True)
def scripted_family(monkeypatch):
    scripted.enlist(monkeypatch)


@pytest.fixture
def rare(tmp_path):
    """1,500 unmarked sentences, and an accepted version that finds LOC and the rare DRUG."""
    with scripted.start(tmp_path, scripted.sentences(1500)) as project:
        scripted.add_version(project)
        yield project


@pytest.fixture
def audited(rare):
    """`rare`, with 100 passages checked for DRUG."""
    scripted.check(rare, rare.audit.draw(["DRUG"], 100, seed=0))
    return rare
