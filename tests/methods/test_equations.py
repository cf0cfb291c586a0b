"""The papers' equations against values worked out by hand, or with plain loops."""

from itertools import pairwise, product
from math import cos, exp, inf, log, pi, sin, sqrt

import numpy as np
import pytest
import torch
from pytest import approx
from torch import tensor

from cilner import Document, Span
from cilner.baselines import cfner, extendner, icarl, learn_review, skd
from cilner.baselines.common import contrast, tagging
from cilner.baselines.common.exemplars import choose_exemplars
from cilner.baselines.heads.pairs import pair_scores, rotate
from cilner.baselines.heads.prototypes import nearest_class_mean
from cilner.baselines.heads.tag_paths import best_bio_path, merge_heads
from cilner.baselines.learn_review import Generator
from cilner.baselines.spankl import SPAN_LOSSES
from cilner.model.family import ABSENT
from cilner.relabel import distance

YES, NO = True, False


def at_angles(*degrees):
    return tensor([[cos(d * pi / 180), sin(d * pi / 180)] for d in degrees])


def logits_of(*probabilities):
    return tensor([[log(p) if p else ABSENT for p in row] for row in probabilities])


class TestContrast:
    """Words 0 and 1 are of one type, 2 of another, and 3 to 5 are O, of which 3 and 4 are alike."""

    degrees = (0, 30, 90, 150, 160, 260)
    classes = tensor([1, 1, 2, 0, 0, 0])
    similarity = at_angles(*degrees) @ at_angles(*degrees).T
    everyone = torch.ones(6, dtype=torch.bool)

    def equation_1(self, anchor, positives, candidates):
        def weight(other):
            return exp(cos((self.degrees[anchor] - self.degrees[other]) * pi / 180) / 0.1)

        total = sum(map(weight, candidates))
        return -sum(log(weight(p) / total) for p in positives) / len(positives)

    def test_both_kinds_of_anchor_under_one_mean_and_under_two(self):
        kinds = [
            contrast.pairs_by_class(self.classes, self.classes != 0, self.everyone),
            contrast.pairs_in_o(self.similarity, self.classes == 0, self.classes != 0, 0.9),
        ]
        entities = self.equation_1(0, [1], [1, 2, 3, 4, 5]) + self.equation_1(
            1, [0], [0, 2, 3, 4, 5]
        )
        outside = self.equation_1(3, [4], [0, 1, 2, 4]) + self.equation_1(4, [3], [0, 1, 2, 3])
        code = contrast.joint_loss(self.similarity, kinds)
        paper = contrast.joint_loss(self.similarity, kinds, one_mean=False)
        assert code.item() == approx((entities + outside) / 4 / 0.7, rel=1e-3)
        assert paper.item() == approx(entities / 2 + outside / 2, rel=1e-3)

    def test_plain_contrast_draws_all_of_o_together(self):
        pairs = contrast.pairs_by_class(self.classes, self.everyone, self.everyone)
        positives = {0: [1], 1: [0], 3: [4, 5], 4: [3, 5], 5: [3, 4]}
        terms = [self.equation_1(i, own, set(range(6)) - {i}) for i, own in positives.items()]
        assert contrast.contrastive_loss(self.similarity, pairs).item() == approx(sum(terms) / 5)


class TestRelabeling:
    exemplars = distance.Exemplars(at_angles(0, 20, 60, 100), tensor([1, 1, 1, 2]))

    def test_a_prototype_is_a_mean_of_directions_and_the_nearest_one_wins(self):
        batches = [(tensor([[9.0, 0], [0, -1]]), tensor([1, 0])), (tensor([[0, 0.1]]), tensor([1]))]
        prototypes = distance.class_means(batches, classes=3, width=2)
        assert prototypes.numpy() == approx(np.array([[0, -1], [sqrt(0.5)] * 2, [0, 0]]))
        # At 160 degrees both cosines are negative, and still the class with no prototype loses.
        assert nearest_class_mean(at_angles(-20, -25, 160), prototypes, 0.1)[0].tolist() == [
            1,
            0,
            0,
        ]

    def test_the_thresholds(self):
        to_prototype = self.exemplars.least_cosine_to(at_angles(180, 15, 100))
        assert to_prototype.tolist() == approx([inf, cos(pi / 4), 1])
        assert distance.share_least(to_prototype).tolist() == approx([cos(pi / 4)] * 3)
        mean = sum(cos(d * pi / 180) for d in (20, 60, 40)) / 3
        assert self.exemplars.pair_cosine(3, "amin").tolist() == approx([inf, 0.5, inf])
        assert self.exemplars.pair_cosine(3, "mean").tolist() == approx([inf, mean, inf])
        assert distance.betas(0.98, tensor([1, 10, 30])).tolist() == approx([0.93, 0.48, 0.45])

    def test_a_word_must_pass_its_types_threshold_and_o_has_a_veto(self):
        proposed, similarity = self.exemplars.nearest_to(at_angles(-10, -60, 130, 95))
        assert similarity.tolist() == approx([cos(d * pi / 180) for d in (10, 60, 30, 5)])
        found = distance.relabel(
            tensor([1, 1, 2, 0]), proposed, similarity, tensor([inf, 0.9, 0.8])
        )
        assert found.tolist() == [1, 0, 2, 0]


def test_exemplars_are_frequent_words_that_are_typical_of_their_type():
    names = ["Bank of Oslo"] * 3 + ["Bank of Lima"] * 2 + ["Kyoto & Co"]
    documents = [
        Document(f"{name}: one of a pair of Lima", (Span(0, len(name), "BANK"),)) for name in names
    ]

    def chosen(count):
        found = choose_exemplars(documents, ["BANK"], count, seed=0)
        return [documents[index].text[word.start : word.end] for index, word in found]

    assert chosen(4) == ["Bank", "Oslo", "Co", "Kyoto"]
    assert chosen(9)[4:] == ["of", "Lima", "&", "Bank", "Oslo"]


class TestClassifierLosses:
    student = logits_of([0.2, 0.3, 0.5], [0.5, 0.25, 0.25])
    teacher = logits_of([0.9, 0.1, 0], [0.2, 0.8, 0])

    def test_extendner_pads_the_teacher_with_zeros(self):
        loss = extendner.distil_unmarked(
            self.student, self.teacher, tensor([2, 0]), tensor([YES, NO])
        )
        assert loss.item() == approx(-log(0.5) + 0.2 * log(0.2 / 0.5) + 0.8 * log(0.8 / 0.25))

    def test_a_temperature_of_two_takes_square_roots(self):
        student, teacher = logits_of([0.1, 0.9]), logits_of([0.2, 0.8])
        soft = -log(1 / 4) / 3 - 2 * log(3 / 4) / 3
        assert tagging.soft_cross_entropy(student, teacher, 2).item() == approx(soft)
        divergence = log(4 / 3) / 3 + 2 * log(8 / 9) / 3
        assert tagging.divergence(student, teacher, 2).item() == approx(divergence, rel=1e-4)

    def test_icarl_takes_the_mark_or_else_the_teachers_sigmoids(self):
        student, teacher = torch.full((2, 2), log(3)), tensor([[0.0, ABSENT]] * 2)
        loss = icarl.sigmoid_loss(student, teacher, tensor([1, 0]), tensor([YES, NO]))
        expected = [[log(4), log(4 / 3)], [(log(4) + log(4 / 3)) / 2, log(4)]]
        assert loss.numpy() == approx(np.array(expected))

    def test_what_a_person_ruled_out_goes_to_o(self):
        overruled = tagging.overrule(self.student[:1], tensor([[NO, NO, YES]]))
        assert overruled.softmax(dim=1)[0].tolist() == approx([0.7, 0.3, 0])

    def test_review_divides_what_the_new_tags_leave_as_the_old_model_would(self):
        joined = learn_review.join_teachers(self.teacher[1], self.student[1], tensor([NO, NO, YES]))
        assert joined.exp().tolist() == approx([0.15, 0.6, 0.25])

    def test_cfner_gives_half_the_say_to_the_neighbours(self):
        joint = cfner.with_neighbours(logits_of([1, 0, 0]), self.student[None])
        assert joint.exp()[0].tolist() == approx([0.675, 0.1375, 0.1875])
        line = tensor([[0.0], [1], [3], [7]])
        assert cfner.nearest_others(line, 2).tolist() == [[1, 2], [0, 2], [1, 0], [2, 1]]
        assert cfner.nearest_others(line[:2], 2).tolist() == [[1, 0], [0, 1]]
        assert cfner.distillation_weight(old_tags=8, new_tags=2) == 4


def test_viterbi_finds_the_best_of_all_well_formed_paths():
    def is_well_formed(path):
        return all(b % 2 or not b or a in (b - 1, b) for a, b in pairwise((0, *path)))

    paths = list(filter(is_well_formed, product(range(5), repeat=4)))
    for scores in np.random.default_rng(0).normal(size=(20, 4, 5)):
        best = paths[np.argmax([scores[range(4), path].sum() for path in paths])]
        assert tuple(best_bio_path(scores)) == best


def test_addner_takes_the_likeliest_tag_that_can_stand():
    tags = np.array([[2, 0], [1, 3], [2, 4], [0, 0], [0, 4]])
    sureness = np.array([[0.9, 0.9], [0.6, 0.7], [0.9, 0.5], [0.9, 0.9], [0.9, 0.9]])
    assert merge_heads(tags, sureness)[0].tolist() == [0, 3, 4, 0, 0]


def test_a_generator_learns_to_say_its_text():
    torch.manual_seed(0)
    sentences = [np.array([70, 5, 31]), np.array([9, 9])]
    generator = Generator.for_text(sentences)
    optimiser = torch.optim.Adam(generator.parameters(), 0.03)
    for _ in range(40):
        optimiser.zero_grad()
        generator.loss_of(sentences).backward()
        optimiser.step()
    said = Generator.from_bytes(generator.to_bytes()).sample(12)
    assert set(map(tuple, said)) == {(70, 5, 31), (9, 9)}


def test_rotated_scores_depend_on_the_distance_between_the_words():
    first, last = tensor([1.0, 0, 2, 0]), tensor([0.0, 1, 3, 0])
    scores = pair_scores(rotate(first.expand(5, 4)), rotate(last.expand(5, 4)))
    for i, j in product(range(5), repeat=2):
        assert scores[i, j].item() == approx((-sin(j - i) + 6 * cos((j - i) / 100)) / 2, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("globalpointer", log(1 + exp(-2)) + log(1 + exp(1) + exp(-3))),
        ("printed", log(1 + exp(-2) + exp(1) + exp(-3))),
        ("bce", log(1 + exp(-2)) + log(1 + exp(1)) + log(1 + exp(-3))),
    ],
)
def test_the_span_losses(name, expected):
    logits = tensor([[2.0, 1], [50, -3]])
    gold, others = tensor([[YES, NO], [NO, NO]]), tensor([[NO, YES], [NO, YES]])
    assert SPAN_LOSSES[name](logits, gold, others).item() == approx(expected)
    assert SPAN_LOSSES[name](logits, gold & NO, others & NO).item() == 0


class TestController:
    def test_shifts_apply_only_when_it_acts_and_within_limits(self):
        cases = [(1, 0.3), (0, 0.3), (1, -2), (1, 9)]
        assert [skd.shifted(1, *case, skd.WEIGHTS) for case in cases] == [
            1.3,
            1,
            0.1,
            4,
        ]
        assert skd.reward(loss=3, gain_in_quality=0.2) == approx(-1.4)

    @pytest.mark.parametrize("acts", [0.0, 1.0])
    def test_an_actions_probability(self, acts):
        action = skd.Action(tensor([2.0]), tensor(acts), tensor([0.4, 0.0]))
        found = skd.log_probability(action, tensor([[0.0], [0.1], [0.0]]), tensor(log(3)))
        shifts = -0.5 - 2 * log(0.2 * sqrt(2 * pi))
        assert found.item() == approx(log(3 / 4) + shifts if acts else log(1 / 4))

    def test_it_learns_the_shift_that_pays_in_each_state(self):
        torch.manual_seed(0)
        agent = skd.Controller(1)
        for side in [1.0, -1.0] * 100:
            action = agent.act(tensor([side]))
            agent.reinforce(action, side * (action.acts * action.shifts[1]).item())
        warmer, heavier = agent.policy[1:, 0].tolist()
        assert heavier > 2 * abs(warmer)
