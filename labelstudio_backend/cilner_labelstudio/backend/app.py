"""The routes of Label Studio's ML backend protocol."""

import json
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, FastAPI, Request, Response
from pydantic import BaseModel, ValidationError

from cilner import CilnerError, InputError, Project
from cilner.messages import Message, Remedy
from cilner_labelstudio.backend.events import Event, Tell
from cilner_labelstudio.backend.guard import Guard
from cilner_labelstudio.backend.interactive import Offers
from cilner_labelstudio.backend.mismatches import Mismatches
from cilner_labelstudio.backend.predictor import Predictor
from cilner_labelstudio.backend.trainer import Trainer
from cilner_labelstudio.labeling import BLANK_CONFIG, Config, add_labels, parse_config
from cilner_labelstudio.link import find_link
from cilner_labelstudio.names import Names
from cilner_labelstudio.tasks import Json, Ticket, spans_in, to_prediction, version_name

MOST_TASKS = 100_000
MOST_CHARACTERS = 100_000
CHANGES = {
    *("ANNOTATION_CREATED", "ANNOTATIONS_CREATED", "ANNOTATION_UPDATED", "ANNOTATIONS_DELETED"),
    *("TASKS_CREATED", "TASKS_DELETED", "PROJECT_UPDATED"),
}


@dataclass(frozen=True, slots=True)
class Limits:
    megabytes: int = 64
    seconds: float = 80
    """How long one request may predict. Label Studio drops an answer that takes 100 s."""


class TooLargeError(InputError):
    """A request past a stated limit."""


# The models name only what is used. The token and address in a setup request are never read.
class Setup(BaseModel):
    project: str | int | None = None
    label_config: str | None = None


class Params(BaseModel):
    context: Json | None = None


class Predict(Setup):
    tasks: list[Json]
    params: Params | None = None


class Webhook(BaseModel):
    action: str = "START_TRAINING"
    project: Json | str | int | None = None


async def _read_body(request: Request) -> bytes:
    return await request.body()


# Routes take raw bytes and are not async, so that parsing never holds up a health check.
Body = Annotated[bytes, Depends(_read_body)]


class Backend:
    def __init__(
        self, project: Project, predictor: Predictor, trainer: Trainer, tell: Tell, limits: Limits
    ) -> None:
        self._project, self._predictor, self._trainer = project, predictor, trainer
        self._tell, self._limits = tell, limits
        self._offers = Offers()
        self._mismatches = Mismatches(project, tell)
        self._last_setup = Setup()

    async def health(self) -> Response:
        return _reply({"status": "UP", "model_class": "cilner"})

    def setup(self, body: Body) -> Response:
        fields = _decode(body)
        setup = _validate(Setup, {**fields, "label_config": fields.get("schema")})
        config = self._config_of(setup)
        self._mismatches.report(config, Names(self._project, config))
        self._last_setup = setup
        return _reply({"model_version": self._version_name()})

    def versions(self) -> Response:
        is_trained = self._project.versions.accepted is not None
        return _reply({"versions": [self._version_name()] if is_trained else []})

    def predict(self, body: Body) -> Response:
        """One entry for each task. An empty list stores nothing, so it is asked for again."""
        request = _validate(Predict, _decode(body))
        config = self._config_of(request)
        names = Names(self._project, config)
        texts = self._texts_of(request.tasks, config)
        self._mismatches.report(config, names)
        rules = self._project.rules.compile()
        version, found = self._predictor.predict(texts, rules, self._limits.seconds)
        if version is not None and len(found) < len(texts):
            message = (
                f"Predicted {len(found):,} of {len(texts):,} tasks in the time that Label Studio "
                "allows. Retrieve predictions again for the rest."
            )
            self._tell(Event("warning", message))
        context = request.params and request.params.context
        if context and "result" in context:
            drawn = list(spans_in(context, config, names))
            for index, text in texts.items():
                task = request.tasks[index]
                holders = [task.get("drafts"), task.get("predictions")]
                held = [each for some in holders if isinstance(some, list) for each in some]
                earlier = [span for each in held for span in spans_in(each, config, names)]
                key = request.project, str(task.get("id")), hash(text)
                offers = self._offers.choose(key, text, drawn, earlier, found.get(index, ()))
                allowed = {span.key for span in rules.apply(text, offers)}
                found[index] = [span for span in offers if span.key in allowed]
        name = version_name(version, rules)
        results = [
            to_prediction(texts[index], found[index], name, config, names, Ticket.of(task))
            if index in found
            else []
            for index, task in enumerate(request.tasks)
        ]
        return _reply({"results": results})

    def webhook(self, body: Body) -> Response:
        event = _validate(Webhook, _decode(body))
        should_train = event.action == "START_TRAINING"
        if not (should_train or event.action in CHANGES):
            return _reply({"status": "ignored"})
        sender = event.project.get("id") if isinstance(event.project, dict) else event.project
        link = find_link(self._project)
        if link and sender in (None, link.id, link.uid, str(link.id)):
            self._trainer.hint(train=should_train)
            return _reply({"status": "queued"})
        if should_train:
            message = Message(
                "Start Training was pressed in a project that is not connected. ",
                Remedy("Connect to it", "labelstudio connect"),
                ", so that its marks can be pulled.",
            )
            self._tell(Event("warning", message))
        return _reply({"status": "not connected"})

    async def refuse(self, request: Request, error: Exception) -> Response:
        # Label Studio shows annotators no failure, so this may be the only trace of it.
        self._tell(Event("warning", f"Refused a request to {request.url.path}: {error}"))
        status = 413 if isinstance(error, TooLargeError) else 422
        return _reply({"detail": str(error)}, status if isinstance(error, InputError) else 503)

    def _version_name(self) -> str:
        accepted = self._project.versions.accepted
        return version_name(accepted.number if accepted else None, self._project.rules.compile())

    def _config_of(self, request: Setup) -> Config:
        setup = self._last_setup
        if xml := request.label_config or (setup.project == request.project and setup.label_config):
            return parse_config(xml)
        types = self._project.types.active()
        return parse_config(add_labels(BLANK_CONFIG, [(t.name, t.colour) for t in types]))

    def _texts_of(self, tasks: list[Json], config: Config) -> dict[int, str]:
        """By position. One bad task costs the others nothing."""
        if len(tasks) > MOST_TASKS:
            raise TooLargeError(f"The request has over {MOST_TASKS:,} tasks. Select fewer.")
        texts, faults = {}, []
        for index, task in enumerate(tasks):
            data, name = task.get("data"), f"Task {task.get('id', index + 1)!s:.20}"
            text = config.text_of(data) if isinstance(data, dict) else None
            if text is None:
                faults.append(InputError(f"{name} has no text under data.{config.data_key}."))
            elif len(text) > MOST_CHARACTERS:
                message = f"{name} has over {MOST_CHARACTERS:,} characters. Split it."
                faults.append(TooLargeError(message))
            else:
                texts[index] = text
        if faults and not texts:
            raise faults[0]
        if faults:
            self._tell(Event("warning", f"Tasks not predicted: {len(faults):,}. {faults[0]}"))
        return texts


def build_app(
    project: Project,
    predictor: Predictor,
    trainer: Trainer,
    tell: Tell,
    limits: Limits,
    auth: tuple[str, str] | None,
) -> FastAPI:
    backend = Backend(project, predictor, trainer, tell, limits)
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guard, auth=auth, most_megabytes=limits.megabytes)
    app.add_exception_handler(CilnerError, backend.refuse)
    app.get("/")(backend.health)
    app.get("/health")(backend.health)
    app.get("/versions")(backend.versions)
    app.post("/setup")(backend.setup)
    app.post("/predict")(backend.predict)
    app.post("/webhook")(backend.webhook)
    app.post("/train")(backend.webhook)
    return app


def _decode(body: bytes) -> Json:
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The body is not JSON ({error}). Send a JSON object.") from None
    if not isinstance(fields, dict):
        raise InputError("The body is not a JSON object. Send one.")
    return fields


Model = TypeVar("Model", bound=BaseModel)


def _validate(model: type[Model], fields: Json) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        # Pydantic's own message quotes the request, which may hold a token.
        first = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.") from None


def _reply(fields: dict[str, Any], status: int = 200) -> Response:
    return Response(json.dumps(fields), status, media_type="application/json")
