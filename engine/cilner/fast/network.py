"""Writes an encoder, with its shortcuts, as an ONNX graph. `runtime.pack` makes its inputs."""

from collections.abc import Sequence

import numpy as np

from cilner.fast.fitting import Bottleneck
from cilner.fast.graph import RUNTIME_DOMAIN, Calibrated, Graph
from cilner.fast.shortcuts import EXIT_REACH, GATE_REACH, Exit, Gate
from cilner.model.runtime.stack import Layer, Stack, pick_depths


def write_network(
    stack: Stack[Calibrated],
    shortcuts: Sequence[Gate | Exit | None],
    last_layer: Calibrated | None,
    *,
    quantised: bool,
    embeddings_in_bytes: bool = False,
    also: Sequence[tuple[Sequence[int], Calibrated | None]] = (),
) -> bytes:
    """The graph gives a row for each piece: the `last_layer`'s output, or else the states.

    Each of `also` follows in the row: some layers' inputs, through a linear layer if it has one.
    """
    network = _Network(stack, Graph(quantised=quantised), embeddings_in_bytes)
    inputs = []
    for layer, shortcut in zip(stack.layers, shortcuts, strict=True):
        inputs.append(network.states)
        if isinstance(shortcut, Exit):
            network.add_layer_with_exit(layer, shortcut)
        else:
            network.add_layer(layer, shortcut)
    network.states = network.graph(
        "Concat", *pick_depths(stack.tap, inputs, network.states), axis=1
    )
    output = network.finish(last_layer) if last_layer else network.states
    for layers, projection in also:
        tapped = network.graph("Concat", *(inputs[index] for index in layers), axis=1)
        tapped = network.graph.linear(tapped, projection) if projection else tapped
        output = network.graph("Concat", output, tapped, axis=1)
    return network.graph.serialise(output)


class _Network:
    """`states` has a row for each piece of the batch, with no padding."""

    def __init__(self, stack: Stack[Calibrated], graph: Graph, embeddings_in_bytes: bool) -> None:
        self.graph = g = graph
        self._stack = stack
        pieces, places, owners, self._leads = (
            g.input(name, np.int64, "pieces") for name in ("pieces", "places", "owners", "leads")
        )
        self._is_word = g("Unsqueeze", g.input("is_word", np.float32, "pieces"), [1])
        self._mask = g("Unsqueeze", g.input("mask", np.float32, "windows", "longest"), [1, 2])
        self._lay_out_heads(g.input("grid", np.int64, "windows", "longest"), owners, places)
        self._gate, self._exit = g.input("gate", np.float32), g.input("exit", np.float32)
        vectors = g.look_up(stack.pieces, pieces, in_bytes=embeddings_in_bytes)
        self.states = g.norm(vectors, g("Gather", stack.places, places), stack.norm)
        # From the first exit on: which pieces are still in, and the logits of those that left.
        self._staying: str | None = None
        self._answers: str | None = None

    def _lay_out_heads(self, grid: str, owners: str, places: str) -> None:
        """Indices from a row for each piece and head to (window, head, place), and back."""
        g, heads = self.graph, self._stack.heads
        by_head, each = g("Unsqueeze", grid, [1]), np.arange(heads)
        self._query_grid = g("Add", g("Mul", by_head, heads), each[:, None])
        self._key_grid = g("Add", g("Mul", by_head, 2 * heads), each[:, None])
        self._value_grid = g("Add", self._key_grid, heads)
        lines = g("Add", g("Unsqueeze", g("Mul", owners, heads), [1]), each)
        starts = g("Mul", lines, g("Shape", grid, start=1))
        self._cells = g("Add", starts, g("Unsqueeze", places, [1]))

    def add_layer(self, layer: Layer[Calibrated], gate: Gate | None) -> None:
        g, width = self.graph, self._stack.width
        queries, keys_and_values = (
            g.linear(self.states, layer.qkv.rows(part))
            for part in (slice(width), slice(width, None))
        )
        attended = self._attend(queries, keys_and_values, self._cells)
        states = g.norm(g.linear(attended, layer.attention_output), self.states, layer.first_norm)
        whole = Bottleneck(layer.intermediate, layer.output)
        if gate is None:
            change = self._apply(whole, states)
        else:
            doubt = g("Gather", g("Softmax", self._apply(gate.doubt, states)), [1], axis=1)
            matters = g("Greater", self._spread(doubt, GATE_REACH), self._gate)
            change = states
            for flags, block in ((matters, whole), (g("Not", matters), gate.pruned)):
                rows = g.where(flags)
                change = g.put(change, rows, self._apply(block, g.take(states, rows)))
        self.states = g.norm(change, states, layer.second_norm)

    def add_layer_with_exit(self, layer: Layer[Calibrated], exit: Exit) -> None:
        g, width = self.graph, self._stack.width
        keys_and_values = self._keys_and_values(layer.qkv.rows(slice(width, None)), exit)
        rows = g.where(self._let_sure_words_go(exit, is_last=layer is self._stack.layers[-1]))
        states = g.take(self.states, rows)
        # The rows of the pieces that have left keep any query: nothing reads their result.
        queries = g.put(self.states, rows, g.linear(states, layer.qkv.rows(slice(width))))
        attended = self._attend(queries, keys_and_values, g.take(self._cells, rows))
        states = g.norm(g.linear(attended, layer.attention_output), states, layer.first_norm)
        change = self._apply(Bottleneck(layer.intermediate, layer.output), states)
        self.states = g.put(self.states, rows, g.norm(change, states, layer.second_norm))

    def finish(self, last_layer: Calibrated) -> str:
        return self._answer(self.graph.linear(self.states, last_layer))

    def _answer(self, logits: str) -> str:
        if self._staying is None:
            return logits
        return self.graph("Where", self._staying, logits, self._answers)

    def _let_sure_words_go(self, exit: Exit, *, is_last: bool) -> str:
        g = self.graph
        self._answers = self._answer(self._apply(exit.tags, self.states))
        doubt = g("Sub", 1.0, g("ReduceMax", g("Softmax", self._answers), axes=[1]))
        doubt = g("Gather", doubt, self._leads)
        if self._staying:
            doubt = g("Mul", doubt, g.to_float(self._staying))
        # No later layer reads what the last makes of a doubtful word's neighbours.
        needed = g("Greater", self._spread(doubt, (1.0,) if is_last else EXIT_REACH), self._exit)
        self._staying = g("And", self._staying, needed) if self._staying else needed
        return self._staying

    def _keys_and_values(self, exact: Calibrated, exit: Exit) -> str:
        g = self.graph
        if self._staying is None or exit.recall is None:
            return g.linear(self.states, exact)
        rows = g.where(self._staying)
        recalled = self._apply(exit.recall, self.states)
        return g.put(recalled, rows, g.linear(g.take(self.states, rows), exact))

    def _attend(self, queries: str, keys_and_values: str, cells: str) -> str:
        """Gathering a head's numbers at a time pads, splits and transposes in one step."""
        g, width, heads = self.graph, self._stack.width, self._stack.heads
        queries, both = (g("Reshape", x, [-1, width // heads]) for x in (queries, keys_and_values))
        scores = g(
            f"{RUNTIME_DOMAIN}.FusedMatMul",
            g("Gather", queries, self._query_grid),
            g("Gather", both, self._key_grid),
            transB=1,
            alpha=(width // heads) ** -0.5,
        )
        shares = g("Softmax", g("Add", scores, self._mask))
        attended = g("MatMul", shares, g("Gather", both, self._value_grid))
        by_piece = g("Gather", g("Reshape", attended, [-1, width // heads]), cells)
        return g("Reshape", by_piece, [-1, width])

    def _apply(self, block: Bottleneck, states: str) -> str:
        inner = self.graph.linear(states, block.first)
        return self.graph.linear(self.graph.gelu(inner) if block.bent else inner, block.second)

    def _spread(self, doubt: str, reach: Sequence[float]) -> str:
        g = self.graph
        line = g("Reshape", g("Mul", doubt, self._is_word), [1, 1, -1])
        spread = g("Conv", line, [[reach]], pads=[len(reach) // 2] * 2)
        return g("Mul", g("Reshape", spread, [-1, 1]), self._is_word)
