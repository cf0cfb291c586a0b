"""A Label Studio server, through its SDK, with every failure explained."""

import json
import re
import time
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import IO, Any, Self
from urllib.parse import urlsplit

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError

from cilner import InputError
from cilner.messages import Message, Remedy
from cilner_labelstudio.errors import ServerError
from cilner_labelstudio.refusals import detail_of, explain
from cilner_labelstudio.tokens import WHERE_TOKENS_ARE, require_token

Json = dict[str, Any]

TIMEOUT_SECONDS = 120.0
RETRIES = 2
PAGE = 500
BACKEND_TITLE = "cilner"
TASK_FIELDS = "id,data,meta,annotations"
# The server applies one list of fields to tasks and to their annotations alike.
_ANNOTATION_FIELDS = (
    "result,was_cancelled,created_at,updated_at,completed_by,created_username,updated_by,import_id"
)
# A request that creates something may have worked though its answer was lost.
_ONCE = {"max_retries": 0}


@dataclass(frozen=True, slots=True)
class RemoteProject:
    id: int
    uid: str
    """Its id and creation time, which tell it from a later project that has the same id."""
    title: str
    config: str


def clean_url(url: str) -> str:
    """An address as it is stored and compared."""
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            if "@" in parts.netloc:
                raise InputError("The address holds a user or password. Leave those out.")
            return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"
    raise InputError(f"'{url}' is not a web address. Write it as http://HOST:PORT.")


class Server:
    """The token goes to this address alone: a redirect is reported, never followed."""

    def __init__(self, url: str, token: str, timeout: float = TIMEOUT_SECONDS) -> None:
        token = token.strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise InputError(f"That is not a token: it is empty or has spaces. {WHERE_TOKENS_ARE}")
        self.url = clean_url(url)
        self._token, self._timeout = token, timeout
        self._clock_ahead, self._last_status = 0.0, 200
        self._http = httpx.Client(timeout=timeout, event_hooks={"response": [self._observe]})
        with self._explained():
            self._sdk = LabelStudio(
                base_url=self.url,
                api_key=token,
                timeout=timeout,
                max_retries=RETRIES,
                httpx_client=self._http,
            )

    @classmethod
    def at(cls, url: str, timeout: float = TIMEOUT_SECONDS) -> Self:
        """With the token that the user keeps for this address."""
        return cls(url, require_token(url), timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._http.close()

    def now(self) -> float:
        """The time by the server's clock, which is the one that dates annotations."""
        return time.time() + self._clock_ahead

    def projects(self) -> list[RemoteProject]:
        with self._explained():
            return [_remote(project) for project in self._sdk.projects.list(page_size=100)]

    def project(self, project_id: int) -> RemoteProject:
        with self._explained(f"project {project_id}"):
            return _remote(self._sdk.projects.get(project_id))

    def create_project(self, title: str, config: str) -> RemoteProject:
        with self._explained():
            made = self._sdk.projects.create(
                title=title, label_config=config, request_options=_ONCE
            )
        return self.project(made.id)

    def delete_project(self, project_id: int) -> None:
        with self._explained(f"project {project_id}"):
            self._sdk.projects.delete(project_id)

    def set_config(self, project_id: int, config: str) -> None:
        with self._explained(f"project {project_id}"):
            self._sdk.projects.update(project_id, label_config=config)

    def count(self, project_id: int, since: float | None = None) -> tuple[int, int]:
        """How many tasks there are, and how many annotations that are not skips."""
        page = self._page(project_id, "id", _changed_since(since), 1)
        return int(page.total), int(page.total_annotations)

    def tasks(
        self,
        project_id: int,
        fields: str = TASK_FIELDS,
        *,
        since: float | None = None,
        ids: range | None = None,
    ) -> Iterator[Json]:
        """Each page starts after the last id seen, so deletions meanwhile make it miss none."""
        filters = _changed_since(since)
        last = ids.start - 1 if ids else 0
        if ids:
            filters.append(_filter("id", "less", "Number", ids.stop))
        while True:
            after = _filter("id", "greater", "Number", last)
            page = self._page(project_id, fields, [*filters, after], PAGE)
            for task in page.tasks:
                yield {field: getattr(task, field, None) for field in fields.split(",")}
            if not page.tasks or len(page.tasks) >= page.total:
                return
            last = page.tasks[-1].id

    def download_snapshot(self, project_id: int, file: IO[bytes]) -> None:
        """Has the server export the whole project, and deletes the export afterwards."""
        exports = self._sdk.projects.exports
        with self._explained(f"project {project_id}"):
            export = exports.create(
                project_id,
                title="cilner pull",
                serialization_options={"annotations__completed_by": {"only_id": False}},
                request_options=_ONCE,
            )
            deadline = time.monotonic() + self._timeout
            try:
                while export.status in ("created", "in_progress") and time.monotonic() < deadline:
                    time.sleep(1)
                    export = exports.get(project_id, export.id)
                if export.status != "completed":
                    raise ServerError(
                        f"{self.url} did not finish its snapshot (it is '{export.status}'). "
                        "Pull without --snapshot, or with a longer --timeout."
                    )
                file.writelines(exports.download(project_id, export.id, export_type="JSON"))
            finally:
                with suppress(ApiError, httpx.HTTPError):
                    exports.delete(project_id, export.id, request_options=_ONCE)

    def add_tasks(self, project_id: int, tasks: Sequence[Json]) -> None:
        with self._explained(f"project {project_id}"):
            self._sdk.projects.import_tasks(project_id, request=tasks, request_options=_ONCE)

    def show_version(self, project_id: int, version: str) -> None:
        """With no backend, a project goes on showing only the first version that it was sent."""
        with self._explained(f"project {project_id}"):
            shown = self._sdk.projects.get(project_id).model_version
            if shown != version and (not shown or shown.startswith(f"{BACKEND_TITLE}-v")):
                self._sdk.projects.update(project_id, model_version=version)

    def register_backend(self, project_id: int, url: str, auth: tuple[str, str] | None) -> bool:
        """Adds or repairs the backend and its webhook. Returns whether it is the first backend."""
        settings = {"project": project_id, "url": url, "is_interactive": True}
        settings["auth_method"] = "BASIC_AUTH" if auth else "NONE"
        headers = {}
        if auth:
            settings |= {"basic_auth_user": auth[0], "basic_auth_pass": auth[1]}
            # Label Studio sends its events without the backend's credentials.
            headers["Authorization"] = f"Basic {b64encode(':'.join(auth).encode()).decode()}"
        ml, webhooks = self._sdk.ml, self._sdk.webhooks
        with self._explained(f"project {project_id}"):
            backends = sorted(ml.list(project=project_id), key=lambda backend: backend.id)
            ours = next((b for b in backends if b.url == url or b.title == BACKEND_TITLE), None)
            if ours:
                ml.update(ours.id, title=BACKEND_TITLE, **settings)
            else:
                ml.create(title=BACKEND_TITLE, request_options=_ONCE, **settings)
            hook = {"url": f"{url}/webhook", "headers": headers, "is_active": True}
            addresses = {hook["url"], ours and f"{ours.url.rstrip('/')}/webhook"}
            found = [w for w in webhooks.list(project=str(project_id)) if w.url in addresses]
            for spare in found[1:]:
                webhooks.delete(spare.id)
            if found:
                webhooks.update(found[0].id, **hook)
            else:
                webhooks.create(project=project_id, request_options=_ONCE, **hook)
            if backends and backends[0] is not ours:
                return False
            # Otherwise a project with imported predictions would never ask the backend.
            self._sdk.projects.update(
                project_id, model_version=BACKEND_TITLE, show_collab_predictions=True
            )
            return True

    def _page(self, project_id: int, fields: str, filters: Sequence[Json], size: int) -> Any:
        query = {"filters": {"conjunction": "and", "items": filters}, "ordering": ["tasks:id"]}
        is_deep = "annotations" in fields.split(",")
        with self._explained(f"project {project_id}"):
            return self._sdk.tasks.list(
                project=project_id,
                fields="all" if is_deep else "task_only",
                include=f"{fields},{_ANNOTATION_FIELDS}" if is_deep else fields,
                page_size=size,
                query=json.dumps(query),
                resolve_uri=False,
            ).response

    def _observe(self, response: httpx.Response) -> None:
        self._last_status = response.status_code
        with suppress(KeyError, ValueError):
            ahead = parsedate_to_datetime(response.headers["date"]).timestamp() - time.time()
            # The header counts whole seconds. Where the two clocks agree, ours is the finer.
            self._clock_ahead = 0.0 if -2 < ahead <= 0 else ahead + 1

    @contextmanager
    def _explained(self, subject: str = "API at this address") -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            detail = detail_of(error.body).replace(self._token, "…")
            message = explain(self.url, subject, error.status_code or 0, detail)
            raise ServerError(message, error.status_code) from None
        except httpx.TimeoutException:
            raise ServerError(
                Message(
                    f"{self.url} did not answer within {self._timeout:g} s. ",
                    Remedy("Try again", "labelstudio pull", {"timeout": f"{2 * self._timeout:g}"}),
                    ".",
                )
            ) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ServerError(
                f"{self.url} cannot be reached, or broke off its answer ({error}). "
                "Check the address and that Label Studio is running, and try again."
            ) from None
        except (ValueError, TypeError, AttributeError):
            # The SDK has stumbled on an answer that is not the JSON that it expects.
            message = explain(self.url, subject, self._last_status, "")
            raise ServerError(message, self._last_status) from None


def _remote(project: Any) -> RemoteProject:
    uid = f"{project.id}.{int(project.created_at.timestamp())}"
    return RemoteProject(project.id, uid, project.title, project.label_config or "")


def _filter(field: str, operator: str, kind: str, value: object) -> Json:
    return {"filter": f"filter:tasks:{field}", "operator": operator, "type": kind, "value": value}


def _changed_since(moment: float | None) -> list[Json]:
    if moment is None:
        return []
    stamp = datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return [_filter("updated_at", "greater", "Datetime", stamp)]
