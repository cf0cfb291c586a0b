import json
from contextlib import ExitStack

import httpx
import keyring
import pytest
from keyring.backend import KeyringBackend

from cilner_labelstudio import server
from cilner_labelstudio.backend.service import Service, Settings
from labelstudio.fake_server import FakeServer
from labelstudio.payloads import config, eventually


class MemoryKeyring(KeyringBackend):
    priority = 0

    def __init__(self):
        super().__init__()
        self.secrets = {}

    def get_password(self, service, username):
        return self.secrets.get((service, username))

    def set_password(self, service, username, password):
        self.secrets[service, username] = password


@pytest.fixture(autouse=True)
def vault(monkeypatch):
    """Keeps every test away from the real keyring, and from the developer's own server."""
    for name in ("LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY", "CILNER_BACKEND_AUTH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring")
    monkeypatch.setattr(server, "RETRIES", 0)
    keyring.set_keyring(memory := MemoryKeyring())
    return memory


@pytest.fixture
def studio():
    """A stand-in for Label Studio, whose project 1 offers PER and LOC."""
    with FakeServer(config("PER", "LOC")) as fake:
        yield fake


@pytest.fixture
def connect(cli, studio):
    def run(project, *options, token=None, fails=False):
        arguments = "--url", studio.url, "--use", "1", "--token-stdin", *options
        token = token or studio.legacy_token
        return cli("labelstudio", "connect", project, *arguments, stdin=token, fails=fails)

    return run


@pytest.fixture
def pull(cli):
    def run(project, *options):
        return json.loads(cli("labelstudio", "pull", project, "--json", *options).stdout)

    return run


class RunningBackend(httpx.Client):
    def __init__(self, url, events):
        super().__init__(base_url=url, timeout=120, verify=False)
        self.url, self.events = url, events

    def told(self, *kinds):
        """Takes the next event of one of these kinds, waiting for it if need be."""
        event = eventually(lambda: next((e for e in self.events if e.kind in kinds), None))
        self.events.remove(event)
        return event


@pytest.fixture
def serve():
    """Starts a backend on a free loopback port, and gives a client of it."""
    with ExitStack() as stack:

        def start(project, **settings):
            events = []
            service = Service(project, Settings(**{"quiet_seconds": 0} | settings), events.append)
            return stack.enter_context(RunningBackend(stack.enter_context(service).url, events))

        yield start
