"""The part of Label Studio's API that cilner calls, in memory, on a loopback port.

test_real_server.py holds cilner to the real thing. This is for speed, and for making faults.
"""

import json
import operator
import re
import secrets
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlsplit

import jwt


class HangUp(Exception):
    """Ends a request with no answer."""


class FakeServer:
    def __init__(self, config):
        self.clock_ahead = 0
        self.projects, self.tasks, self.backends, self.webhooks = {}, {}, [], []
        self.add_project("Notes", config)
        self.legacy_token, self.personal_token = secrets.token_hex(20), _jwt("refresh")
        self._access_token = _jwt("access")
        self.requests = []
        self.intercept = lambda method, path: None
        """May return a status, body and headers to answer with, or raise `HangUp`."""
        self._ids = count(1)

    def __enter__(self):
        self._web = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._web.fake = self
        self.url = f"http://127.0.0.1:{self._web.server_port}"
        threading.Thread(target=self._web.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._web.shutdown()
        self._web.server_close()

    @property
    def config(self):
        return self.projects[1]["label_config"]

    @config.setter
    def config(self, xml):
        self.projects[1]["label_config"] = xml

    def stamp(self, ago=0):
        moment = datetime.fromtimestamp(time.time() + self.clock_ahead - ago, UTC)
        return moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")

    def add_project(self, title, label_config):
        number = len(self.projects) + 1
        fields = {"id": number, "title": title, "label_config": label_config}
        return self.projects.setdefault(number, fields | {"created_at": self.stamp(86400)})

    def add_task(self, text=None, *, ago=0, **fields):
        task = {"id": next(self._ids), "data": {"text": text}, "meta": {}, "annotations": []}
        task |= {"predictions": [], "drafts": [], "updated_at": self.stamp(ago), **fields}
        return self.tasks.setdefault(task["id"], task)

    def annotate(self, task, *regions, ago=0, **fields):
        now = task["updated_at"] = self.stamp(ago)
        annotation = {"id": next(self._ids), "result": list(regions), "was_cancelled": False}
        annotation |= {"completed_by": 1, "updated_by": 1, "created_at": now, "updated_at": now}
        task["annotations"].append(annotation | {"import_id": None, "task": task["id"]} | fields)
        return task["annotations"][-1]

    def edit(self, annotation, *regions):
        annotation["result"] = list(regions)
        annotation["updated_at"] = self.tasks[annotation["task"]]["updated_at"] = self.stamp(-1)

    def rename_label(self, old, new):
        """As POST /api/labels/bulk does it: no date changes."""
        for task in self.tasks.values():
            for annotation in task["annotations"]:
                annotation["result"] = [
                    region | {"value": region["value"] | {"labels": [new]}}
                    if region["value"].get("labels") == [old]
                    else region
                    for region in annotation["result"]
                ]

    def answer(self, method, path, query, body, authorization):
        self.requests.append((method, path))
        if intercepted := self.intercept(method, path):
            return intercepted
        if path == "/api/token/refresh":
            is_valid = body["refresh"] == self.personal_token
            return (200, {"access": self._access_token}) if is_valid else (401, {"detail": "No"})
        if authorization not in (f"Token {self.legacy_token}", f"Bearer {self._access_token}"):
            return 401, {"detail": "Invalid token."}
        route = f"{method} {re.sub(r'/[0-9]+', '/N', path)}".replace("/api/", "")
        number = int((re.findall(r"/([0-9]+)", path) or [1])[0])
        if route.split()[1].startswith("projects/N") and number not in self.projects:
            return 404, {"detail": "No Project matches the given query."}
        routes = {
            "GET projects": lambda: {"count": 1, "results": [*self.projects.values()]},
            "POST projects": lambda: self.add_project(**body),
            "GET projects/N": lambda: self.projects[number],
            "PATCH projects/N": lambda: _changed(self.projects[number], body),
            "POST projects/N/import": lambda: {"ids": [self.add_task(**t)["id"] for t in body]},
            "POST projects/N/exports": lambda: {"id": 1, "status": "completed"},
            "GET projects/N/exports/N/download": lambda: [*self.tasks.values()],
            "DELETE projects/N/exports/N": dict,
            "GET tasks": lambda: self._list_tasks(query),
            "GET ml": lambda: self.backends,
            "POST ml": lambda: _added(self.backends, body),
            "PATCH ml/N": lambda: _changed(self.backends[number - 1], body),
            "GET webhooks": lambda: self.webhooks,
            "POST webhooks": lambda: _added(self.webhooks, body),
            "PATCH webhooks/N": lambda: _changed(self.webhooks[number - 1], body),
        }
        if query.get("page", "1") != "1":
            return 404, {"detail": "Invalid page."}
        return 200, routes[route]()

    def _list_tasks(self, query):
        tasks = [
            task | {"total_annotations": sum(not a["was_cancelled"] for a in task["annotations"])}
            for task in self.tasks.values()
        ]
        for item in json.loads(query["query"])["filters"]["items"]:
            holds = {"greater": operator.gt, "less": operator.lt}[item["operator"]]
            tasks = [t for t in tasks if holds(t[item["filter"].split(":")[-1]], item["value"])]
        page, fields = tasks[: int(query["page_size"])], query["include"].split(",")
        return {
            "total": len(tasks),
            "total_annotations": sum(task["total_annotations"] for task in tasks),
            "tasks": [{field: task[field] for field in fields if field in task} for task in page],
        }


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        address = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        request = self.command, address.path.rstrip("/"), dict(parse_qsl(address.query)), body
        try:
            status, reply, *headers = self.server.fake.answer(
                *request, self.headers["Authorization"]
            )
        except HangUp:
            return
        content = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        self.send_response(status)
        for name, value in (*headers, ("Content-Length", len(content))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_DELETE = respond

    def date_time_string(self, timestamp=None):
        return super().date_time_string(time.time() + self.server.fake.clock_ahead)

    def log_message(self, *arguments):
        pass


def _jwt(kind):
    claims = {"token_type": kind, "exp": int(time.time()) + 3600, "jti": secrets.token_hex(8)}
    return jwt.encode(claims, secrets.token_hex(32))


def _added(items, fields):
    items.append({"id": len(items) + 1, **fields})
    return items[-1]


def _changed(item, fields):
    item.update(fields)
    return item
