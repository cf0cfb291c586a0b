"""Each loss against values worked out from its equation with plain arithmetic."""

from math import exp, log

import numpy as np
import pytest
import torch

from cilner.baselines.spankl import distillation_loss
from cilner.train import losses
from cilner.train.calibration import THRESHOLDS, choose_thresholds

O = losses.NO_TYPE  # noqa: E741


def sigmoid(x):
    return 1 / (1 + exp(-x))


def test_a_partial_label_asks_only_that_the_span_is_one_of_the_possible_columns():
    logits = torch.tensor([[2.0, -1.0, 0.0]] * 3)
    possible = torch.tensor([[1, 0, 0], [0, 1, 1], [1, 1, 1]]).bool()
    whole = exp(2) + exp(-1) + 1
    expected = [-log(exp(2) / whole), -log((exp(-1) + 1) / whole), 0]
    found = losses.partial_label_loss(logits, possible).tolist()
    assert found == pytest.approx(expected, abs=1e-6)


def test_a_new_type_satisfies_the_teachers_none_as_well_as_no_entity_does():
    # An old type, a type that was checked for, a new type, and no entity.
    logits = torch.tensor([[1.0, 9.0, 2.0, 0.0], [1.0, -9.0, 0.0, 2.0]])
    possible, untaught = torch.tensor([[[1, 0, 1, 1]] * 2, [[0, 0, 1, 1]] * 2]).bool()
    teacher = torch.tensor([[0.3, 0.0, 0.0]] * 2)
    old = exp(1) / (exp(1) + exp(2) + 1)
    loss = losses.open_distillation_loss(logits, possible, teacher, untaught)
    assert loss.tolist() == pytest.approx([-0.3 * log(old) - 0.7 * log(1 - old)] * 2)
    halved = losses.open_distillation_loss(logits, possible, teacher, untaught / 2)
    assert (halved - loss).tolist() == pytest.approx([0.7 * log(2)] * 2)


def test_distillation_is_a_bernoulli_kl_times_the_temperature_squared():
    p, q = sigmoid(3 / 2), sigmoid(-1 / 2)
    expected = 4 * (p * log(p / q) + (1 - p) * log((1 - p) / (1 - q)))
    student, teacher = torch.tensor([-1.0, 5.0, 0.0]), torch.tensor([3.0, 5.0, 8.0])
    loss = distillation_loss(student, teacher, torch.tensor([1.0, 1, 0]), temperature=2)
    assert loss.item() == pytest.approx(expected)


def test_the_entity_threshold_is_the_median_of_mean_pair_similarities():
    similarity = torch.eye(8)
    for first, value in ((0, 0.9), (2, 0.2), (4, 0.5)):
        similarity[first, first + 1] = similarity[first + 1, first] = value
    labels = torch.tensor([0, 0, 1, 1, 2, 2, 3, O])
    assert losses.entity_threshold(similarity, labels).item() == pytest.approx(0.5)


def test_alike_o_spans_cluster_and_the_rest_of_o_is_left_alone():
    # Two entities at cosine 0.6, two unmarked spans that are the same, and one unlike any other.
    vectors = torch.tensor(
        [[1, 0, 0, 0], [0.6, 0.8, 0, 0], [0, 0, 1, 0], [0, 0, 2, 0], [0, 0, 0, 1]]
    )
    entity = -log(exp(0.6 / 0.5) / (exp(0.6 / 0.5) + 3))
    unmarked = -log(exp(1 / 0.5) / (exp(1 / 0.5) + 2))
    loss = losses.o_contrastive_loss(vectors, torch.tensor([0, 0, O, O, O]), temperature=0.5)
    assert loss.item() == pytest.approx((entity + unmarked) / 2)


@pytest.mark.parametrize("labels", [[], [0], [0, 1, O, O]])
def test_contrast_with_no_anchor_is_zero_with_a_finite_gradient(labels):
    vectors = torch.ones(len(labels), 3, requires_grad=True)
    loss = losses.o_contrastive_loss(vectors, torch.tensor(labels, dtype=torch.long), 0.1)
    loss.backward()
    assert loss.item() == 0
    assert vectors.grad.isfinite().all()


def test_a_threshold_moves_as_far_as_the_evidence_goes():
    # Three types whose entities all score 0.9: many false alarms at 0.45, one, and no data.
    entities = np.array([100.0, 3.0, 0.0])
    right = np.tile(entities, (len(THRESHOLDS), 1))
    spurious = np.outer(THRESHOLDS < 0.45, [80.0, 1.0, 0.0])
    assert choose_thresholds(right, spurious, entities, np.array([0.15, 0.15, 0.3])) == [
        0.5,
        0.15,
        0.3,
    ]
