"""One model of a version in all its fast forms, from the quickest to the most faithful."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from cilner.fast.graph import Calibrated
from cilner.fast.network import write_network
from cilner.fast.runtime import NO_SHORTCUTS, Caution, Network, pack
from cilner.fast.shortcuts import Exit, Gate, Reading, fit_shortcuts
from cilner.fast.taggers import FastModel
from cilner.fast.teachers import Teacher
from cilner.model.runtime.stack import Stack
from cilner.model.windows import Window, batch_by_length
from cilner.progress import OnProgress, Stage

# The states that are kept to learn from take two bytes a number: 64,000 pieces of BERT base.
MOST_NUMBERS = 64_000 * 12 * 768
LEAST_PIECES_A_CHANNEL = 12
PIECES_TO_CALIBRATE = 2500
PIECES_A_BATCH = 1024
CAUTIONS = (
    Caution(0.08, 0.1),
    Caution(0.015, 0.04),
    Caution(0.004, 0.03),
    Caution(0.0015, 0.02),
    Caution(0.0005, 0.012),
    Caution(0.0001, 0.004),
)


@dataclass(frozen=True, slots=True)
class Form:
    model: FastModel
    description: str
    is_distilled: bool = False
    is_exact: bool = False
    has_cheap_successor: bool = False
    """Whether the next form is nearly as quick."""


def make_forms(teacher: Teacher, texts: Sequence[str], on_progress: OnProgress) -> Iterator[Form]:
    """Learns from as many of the `texts` as it has room for. Each form is made when asked for."""
    stack, depth = teacher.stack, len(teacher.stack.layers)
    windows = _up_to(MOST_NUMBERS // (depth * stack.width), teacher, texts)
    Stage(on_progress, "Measuring ranges")
    calibrated, last_layer, also = _calibrate(teacher, windows)

    def model(shortcuts: Sequence[Gate | Exit | None], *, quantised: bool) -> FastModel:
        Stage(on_progress, "Writing the network")
        graph = write_network(calibrated, shortcuts, last_layer, quantised=quantised, also=also)
        return teacher.imitate(Network(graph, NO_SHORTCUTS))

    if _count_pieces(windows) >= LEAST_PIECES_A_CHANNEL * stack.width:
        student = model(_learn(teacher, windows, on_progress), quantised=True)
        for level, caution in enumerate(CAUTIONS, 1):
            student.network.caution = caution
            description = f"distilled and quantised, at caution {level} of {len(CAUTIONS)}"
            is_last = level == len(CAUTIONS)
            yield Form(student, description, is_distilled=True, has_cheap_successor=not is_last)
    yield Form(model([None] * depth, quantised=True), "quantised, and not distilled")
    yield Form(
        model([None] * depth, quantised=False), "neither quantised nor distilled", is_exact=True
    )


def _up_to(pieces: int, teacher: Teacher, texts: Sequence[str]) -> list[Window]:
    windows: list[Window] = []
    for text in texts:
        if pieces <= 0:
            break
        windows += (own := teacher.cut(text))
        pieces -= _count_pieces(own)
    return windows


def _count_pieces(windows: Sequence[Window]) -> int:
    return sum(len(window.pieces) for window in windows)


def _calibrate(
    teacher: Teacher, windows: Sequence[Window]
) -> tuple[Stack[Calibrated], Calibrated | None, list[tuple[Sequence[int], Calibrated | None]]]:
    sample = windows[:: max(_count_pieces(windows) // PIECES_TO_CALIBRATE, 1)]
    inputs: list[Tensor] = []
    calibrated, states = teacher.stack.adapt(
        sample, Calibrated.on, lambda _, own, __: inputs.append(own)
    )
    also = [
        (layers, linear and Calibrated.on(linear, torch.cat([inputs[n] for n in layers], dim=1)))
        for layers, linear in teacher.also
    ]
    return calibrated, teacher.last_layer and Calibrated.on(teacher.last_layer, states), also


def _learn(
    teacher: Teacher, windows: Sequence[Window], on_progress: OnProgress
) -> list[Gate | Exit | None]:
    reading = _read(teacher, windows, on_progress)
    stage = Stage(on_progress, "Fitting the student", len(teacher.stack.layers))
    shortcuts = []
    for shortcut in fit_shortcuts(teacher.stack, teacher.first_exit, reading):
        shortcuts.append(shortcut)
        stage.advance()
    return shortcuts


def _read(teacher: Teacher, windows: Sequence[Window], on_progress: OnProgress) -> Reading:
    stack, exits = teacher.stack, teacher.first_exit
    batches = [[windows[i] for i in batch] for batch in batch_by_length(windows, PIECES_A_BATCH)]
    total = _count_pieces(windows)
    kept = torch.empty(len(stack.layers), total, stack.width, dtype=torch.float16)
    stage = Stage(on_progress, "Reading the project's text", total)
    verdicts: list[tuple[Tensor, Tensor]] = []
    inputs: dict[int, Tensor] = {}
    start = 0

    def keep(index: int, states: Tensor, mixed: Tensor) -> None:
        kept[index, start : start + len(states)] = mixed if index < exits else states
        inputs[index] = states

    for batch in batches:
        states = stack.read(batch, on_layer=keep)
        verdicts.append(teacher.judge(states, inputs, batch))
        start += len(states)
        stage.advance(len(states))
    doubt, tags = map(torch.cat, zip(*verdicts, strict=True))
    packed = pack([window for batch in batches for window in batch])
    leads, is_word = torch.from_numpy(packed["leads"]), torch.from_numpy(packed["is_word"] > 0)
    return Reading(list(kept), leads, is_word, doubt[leads], tags if teacher.is_tagger else None)
