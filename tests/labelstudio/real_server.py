"""Runs the real Label Studio on loopback, with everything that would call home switched off."""

import os
import secrets
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

EMAIL = "admin@example.test"
SETTINGS = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
    "ML_BLOCK_LOCAL_IP": "false",
    "SSRF_PROTECTION_ENABLED": "false",
}


class RealServer:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.token, self.password = secrets.token_hex(20), secrets.token_hex(8)

    def call(self, method, path, **options):
        headers = {"Authorization": f"Token {self.token}"}
        response = httpx.request(method, self.url + path, headers=headers, timeout=120, **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def personal_token(self):
        """Made as the Account & Settings page makes it."""
        both = {"api_tokens_enabled": True, "legacy_api_tokens_enabled": True}
        self.call("POST", "/api/jwt/settings", json=both)
        return self.call("POST", "/api/token/")["token"]


@contextmanager
def running(executable, folder, **settings):
    # .ci/install-label-studio leaves an empty, migrated database beside the server.
    if (migrated := Path(executable).parents[1] / "migrated").is_dir():
        shutil.copytree(migrated, folder, dirs_exist_ok=True)
    server = RealServer()
    command = [executable, "start", "--no-browser", "--enable-legacy-api-token"]
    command += ["--internal-host", "127.0.0.1", "--port", str(server.port), "--username", EMAIL]
    command += ["--password", server.password, "--user-token", server.token]
    environment = {**os.environ, **SETTINGS, **settings, "LABEL_STUDIO_BASE_DATA_DIR": str(folder)}
    log = folder / "server.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(command, env=environment, stdout=output, stderr=output) as process,
    ):
        try:
            deadline = time.monotonic() + 600
            while not _is_up(server.url):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.5)
            yield server
        finally:
            process.kill()


def _is_up(url):
    with suppress(httpx.HTTPError):
        return httpx.get(f"{url}/health", timeout=60).is_success
    return False
