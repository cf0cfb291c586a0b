"""The model that an update starts from, and the function that will teach it."""

from pkgutil import resolve_name
from typing import Any, Protocol, cast

import torch

from cilner.model.bundle import Bundle
from cilner.model.encoder import Encoder
from cilner.model.family import Family
from cilner.model.runtime.devices import choose_device
from cilner.model.tagger import FAMILIES
from cilner.progress import OnProgress
from cilner.train.methods import Method
from cilner.train.task import Learnt, Task


class Learner(Protocol):
    def __call__(
        self, model: Any, task: Task, method: Method, seed: int, on_progress: OnProgress
    ) -> Learnt:
        """Changes a model of the method's family in place. As it comes in, it is the teacher."""


def load_learner(method: Method) -> Learner:
    return cast(Learner, resolve_name(method.learner))


def start_model(method: Method, origin: Bundle | str, device: str | None, seed: int) -> Family:
    """A version's model, or a new one over the named encoder."""
    family: type[Family] = resolve_name(FAMILIES[method.family])
    chosen = choose_device(device)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        if isinstance(origin, Bundle):
            model = family.from_parts(origin.parts, "cpu")
        else:
            model = family.from_pretrained(origin)
    layers = int(method.values.get("tuned-layers", model.encoder.tuned_layers))
    if layers != model.encoder.tuned_layers:
        model.encoder = Encoder(model.encoder.transformer, layers, model.encoder.depths)
    return model.to(chosen)
