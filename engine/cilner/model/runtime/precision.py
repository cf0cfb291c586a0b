"""Cheaper arithmetic than fp32, and a probe that finds which is quickest on this CPU."""

import json
import os
import platform
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cache
from time import perf_counter, thread_time

import torch
from torch import Tensor

from cilner.atomic import atomic_write
from cilner.errors import InputError
from cilner.model.runtime.devices import mixed_precision
from cilner.model.runtime.stack import Affine, Multiply, Stack
from cilner.model.windows import Windower
from cilner.user import user_folder

VARIABLE = "CILNER_PRECISION"
FULL = "fp32"
# int8 can flip close decisions, and only an adopted tagger rechecks those in fp32. So a trained
# model uses int8 only if the variable names it.
AUTOMATIC = ("bf16",)
# In a narrower model, converting costs more than the multiplication saves.
LEAST_WIDTH = 256
USUAL_WIDTH = 768
# A less exact precision must beat a more exact one by this much.
LEAST_GAIN = 1.08
# GELU's minimum, negated.
GELU_DEPTH = 0.171
# Without VNNI, two neighbouring products of a byte and a weight are added in 16 bits.
MOST_A_PAIR = 127
# A float32 this large has no fraction, and its lowest byte is what was added to it, rounded.
ROUNDER = 1.5 * 2**23
# A block this small stays in the processor's cache while it is quantised, which shortens start-up.
ROWS_A_BLOCK = 64
# Only to show which channels run large, which hardly depends on the text or its language.
_SAMPLE = (
    "In May 1998, Anna K. Weber left the University of Zürich (ETH) and joined Nordbank's office "
    "in São Paulo.",
    'He said: "It was not the first time that we had lost 3-0 to them, and it will happen again."',
    "The river rises north of Lake Tahoe, and gives its name to a novel by Haruki Nakamura.",
)


def row_steps(weight: Tensor) -> Tensor:
    """Each row's scale in int8, at which no two neighbours can overflow together.

    That costs a third of a bit, where the usual remedy of 7-bit weights costs a whole one.
    """
    pairs = (weight[:, :-1:2] + weight[:, 1::2]).abs_().amax(dim=1)
    return torch.maximum(pairs, weight.abs().amax(dim=1)).clamp(min=1e-12) / MOST_A_PAIR


def quantise_rows(weight: Tensor) -> tuple[Tensor, Tensor]:
    """The nearest int8 weights, and each row's scale."""
    steps = row_steps(weight)
    return (weight / steps[:, None]).round_().to(torch.int8), steps


class Bfloat16:
    def __init__(self, affine: Affine, sample: Tensor) -> None:
        self._affine = Affine(affine.weight.bfloat16(), affine.bias.bfloat16())

    def __call__(self, states: Tensor) -> Tensor:
        return self._affine(states.bfloat16()).float()


class Int8:
    """Each piece has its own scale, so no text's answer depends on the others in its batch."""

    def __init__(self, affine: Affine, sample: Tensor) -> None:
        # GELU's outputs hardly go below 0, so they need no centring and little room there.
        self._is_one_sided = bool(sample.min() >= -GELU_DEPTH)
        self._zero = 16 if self._is_one_sided else 128
        mean = sample.mean(dim=0) * (not self._is_one_sided)
        # SmoothQuant: an outlier channel is scaled down, and its weights up, by its square root.
        reach = (sample - mean).abs().amax(dim=0).clamp(min=1e-6)
        self._shrink = (reach / reach.quantile(0.75)).clamp(min=1).rsqrt()
        self._shift = -mean * self._shrink
        blocks = affine.weight.split(ROWS_A_BLOCK)
        quantised = [quantise_rows(block / self._shrink) for block in blocks]
        integers, steps = map(torch.cat, zip(*quantised, strict=True))
        packed = torch.ops.onednn.qlinear_prepack(integers, None)
        offsets = -self._zero * integers.sum(dim=1, dtype=torch.int32) * steps
        self._weights = packed, steps, torch.zeros(len(steps), dtype=torch.long), offsets
        self._bias = affine(mean)
        # A whole row, as torch does not vectorise an operation on two broadcast numbers.
        self._origin = torch.full_like(mean, ROUNDER + self._zero)

    def __call__(self, states: Tensor) -> Tensor:
        if self._is_one_sided:
            states = states * self._shrink
            high = states.amax(dim=1, keepdim=True)
            step = (high / (255 - self._zero)).clamp_(min=GELU_DEPTH / self._zero)
        else:
            states = torch.addcmul(self._shift, states, self._shrink)
            high, low = states.amax(dim=1, keepdim=True), states.amin(dim=1, keepdim=True)
            step = (torch.maximum(high, -low) / 127).clamp_(min=1e-9)
        torch.addcmul(self._origin, states, 1 / step, out=states)
        rounded = states.view(torch.int32).to(torch.uint8)
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 0, *self._weights, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._bias, product, step, out=product)


@dataclass(frozen=True, slots=True)
class Precision:
    convert: Callable[[Affine, Tensor], Multiply]
    """Takes a layer and a sample of its inputs."""
    least_margin: float
    """Rounding seldom changes the order of two logits that differ by more than this."""
    most_pieces: int
    """A longer window so often needs a second pass in fp32 that the first saves nothing."""

    def apply(self, stack: Stack[Affine], windower: Windower) -> Stack[Multiply]:
        sample = [window for text in _SAMPLE for window in windower.cut(text, 1)]
        return stack.adapt(sample, self.convert)[0]


REDUCED = {"bf16": Precision(Bfloat16, 0.05, 512), "int8": Precision(Int8, 0.1, 128)}


def choose_precision(width: int, among: Collection[str] = tuple(REDUCED)) -> str:
    """The precision for an encoder of this width on the CPU: the named one, or the quickest."""
    named = os.environ.get(VARIABLE, "").lower()
    if named in ("", "auto"):
        return _quickest(among) if width >= LEAST_WIDTH else FULL
    if named != FULL and (named not in REDUCED or not _trial(named)):
        usable = [FULL, *filter(_trial, REDUCED)]
        raise InputError(
            f"{VARIABLE}={named}: this machine has no such precision. "
            f"Use {' or '.join(usable)}, or unset the variable."
        )
    return named


def cpu_prefers_bfloat16(device: torch.device, width: int = USUAL_WIDTH) -> bool:
    return device.type == "cpu" and choose_precision(width, AUTOMATIC) == "bf16"


def half_precision(device: torch.device, width: int) -> AbstractContextManager[None]:
    """Autocast, where the device is quicker with it for a model of this width."""
    return mixed_precision(device, cpu_too=cpu_prefers_bfloat16(device, width))


def measure_rates(
    rows: int = 256, rounds: int = 10, clock: Callable[[], float] = perf_counter
) -> dict[str, float]:
    """Operations a second in each precision that works here, with the cost of converting."""
    states, affine = _made_up_layer(rows, USUAL_WIDTH)
    ways = {FULL: affine} | {n: p.convert(affine, states) for n, p in REDUCED.items() if _trial(n)}
    best = dict.fromkeys(ways, float("inf"))
    for turn in range(rounds):
        for name, multiply in ways.items():
            # Emulated bf16 can be a hundred times slower, and two turns show that.
            if turn < 2 or best[name] < 3 * best[FULL]:
                started = clock()
                multiply(states)
                best[name] = min(best[name], clock() - started)
    return {name: 2 * rows * affine.weight.numel() / seconds for name, seconds in best.items()}


def _quickest(among: Collection[str]) -> str:
    rates, chosen = _kept_rates(), FULL
    for name in REDUCED:
        if name in among and rates.get(name, 0) > LEAST_GAIN * rates[chosen] and _trial(name):
            chosen = name
    return chosen


@cache
def _kept_rates() -> dict[str, float]:
    """The first measurement on a machine is kept, so that a busy moment changes no answer."""
    machine = f"{platform.node()} {torch.__version__} {torch.backends.cpu.get_cpu_capability()}"
    path = user_folder("cache") / "precision.json"
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        kept = json.loads(path.read_bytes())[machine]
        return {name: float(kept[name]) for name in {FULL, *kept}}
    threads = torch.get_num_threads()
    # One thread's own time leaves out other programs. On Windows that clock is too coarse.
    torch.set_num_threads(1)
    try:
        rates = measure_rates(clock=perf_counter if os.name == "nt" else thread_time)
    finally:
        torch.set_num_threads(threads)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(json.dumps({machine: rates}).encode())
    return rates


@cache
def _trial(name: str) -> bool:
    """Whether this build of torch has the precision's kernels, and they give the right answer."""
    states, affine = _made_up_layer(8, 64)
    try:
        error = REDUCED[name].convert(affine, states)(states) - affine(states)
    except (RuntimeError, AttributeError):
        return False
    return bool(error.norm() < 0.03 * affine(states).norm())


def _made_up_layer(rows: int, width: int) -> tuple[Tensor, Affine]:
    seeded = torch.Generator().manual_seed(0)
    states = torch.randn(rows, width, generator=seeded)
    weight = torch.randn(3 * width, width, generator=seeded)
    return states, Affine(weight, torch.ones(3 * width))
