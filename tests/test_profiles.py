"""The types' profiles, against sums worked out in one go with numpy."""

import numpy as np
import pytest
import torch

from cilner import Document, Span
from cilner.model.span import profiles
from cilner.model.span.head import SpanConfig
from cilner.model.span.model import SpanModel
from cilner.model.span.profiles import StreamingLDA, describe_spans
from corpus import MEDICINE, sentences


def marks(count, seed=0):
    rng = np.random.default_rng(seed)
    rows = np.arange(count) % 3
    return rng.normal(size=(count, 6)) @ rng.normal(size=(6, 6)) + 2 * rows[:, None], rows


def noted(features, rows, at_once):
    made = StreamingLDA.empty(2, 3)
    for start in range(0, len(rows), at_once):
        part = slice(start, start + at_once)
        made.partial_fit(torch.tensor(features[part]).float(), torch.tensor(rows[part]))
    made.solve(torch.eye(3))
    return made


def counts_of(project):
    model = SpanModel.from_parts(project.tagger().to_bundle().parts, "cpu")
    return dict(zip(project.tagger().labels, model.profiles.counts.tolist(), strict=True))


@pytest.mark.parametrize("at_once", [1, 7, 50])
def test_marks_noted_in_any_steps_give_the_sums_of_all_at_once(at_once):
    features, rows = marks(50)
    means = np.stack([features[rows == row].mean(axis=0) for row in range(3)])
    made, apart = noted(features, rows, at_once), features - means[rows]
    assert made.means.numpy() == pytest.approx(means, abs=1e-4)
    assert made.scatter.numpy() == pytest.approx(apart.T @ apart, abs=1e-2)


def test_an_entitys_score_is_shared_by_its_distance_from_each_mean():
    features, rows = marks(50)
    made, span = noted(features, rows, 50), features[:1]
    covariance = made.scatter.numpy() / 50
    sizes = covariance.diagonal() + 0.01 * np.sort(covariance.diagonal())[2]
    inverse = np.linalg.inv(covariance + profiles.SHRINKAGE * np.diag(sizes))
    # As if each type had some more marks, all at the centre.
    doubt = np.tile(features.mean(axis=0), (profiles.MEAN_PRIOR_COUNT, 1))
    means = [np.vstack([features[rows == row], doubt]).mean(axis=0) for row in range(3)]
    distances = np.array([(span - mean) @ inverse @ (span - mean).T for mean in means])
    scores = np.array([0.1, 0.2, 0.3])
    shares = np.exp(-distances.ravel() / 2 / profiles.TEMPERATURE) * np.bincount(rows)
    shares *= scores**profiles.ROW_WEIGHT
    found = made.rescore(torch.tensor(scores[None]).float(), torch.tensor(span).float())
    assert found[0].numpy() == pytest.approx(0.6 * shares / shares.sum(), abs=1e-4)


def test_profiles_of_format_2_weigh_the_rows_as_they_did_until_the_next_update():
    saved = noted(*marks(50), 50).state_dict()
    del saved["row_weight"]
    earlier, span = StreamingLDA(saved), torch.ones(1, 6)

    def odds_gained():
        even, doubled = earlier.rescore(torch.tensor([[0.2] * 3, [0.4, 0.2, 0.2]]), span)
        return float(doubled[0] / doubled[1] / (even[0] / even[1]))

    assert odds_gained() == pytest.approx(2**0.6, rel=1e-3)
    earlier.solve(torch.eye(3))
    assert odds_gained() == pytest.approx(2**profiles.ROW_WEIGHT, rel=1e-3)


def test_a_commoner_type_has_that_many_times_the_odds():
    made, span = noted(*marks(50), 50), torch.ones(1, 6)
    before = made.rescore(torch.full((1, 3), 0.3), span)[0]
    made.solve(torch.eye(3), torch.tensor([15.0, 1, 1]))
    gains = made.rescore(torch.full((1, 3), 0.3), span)[0] / before
    assert (gains / gains[2]).tolist() == pytest.approx([15, 1, 1], rel=1e-3)


def test_a_type_with_no_profile_keeps_its_own_score():
    made = noted(*marks(50), 50)
    made.forget(1)
    (found,) = made.rescore(torch.tensor([[0.1, 0.2, 0.3]]), torch.ones(1, 6)).tolist()
    assert (found[1], found[0] + found[2]) == pytest.approx((0.2, 0.4))


def test_a_spans_surroundings_end_with_its_window():
    states = torch.tensor([[9.0] * 5, [1.0, 2.0, 4.0, 5.0, 99.0]])[..., None]
    found = describe_spans(
        states, torch.tensor([6]), torch.tensor([7]), torch.tensor([5, 4]), SpanConfig()
    )
    assert found[0].tolist() == pytest.approx([3, 4, 2 / 3 * 3 + (1 + 5) / 6])


def test_each_mark_counts_once_however_often_its_text_is_read(trained):
    before = counts_of(trained)
    again = [
        Document(d.text, (Span(len(d.text) - 1, len(d.text), "STOP"),)) for d in trained.dump()
    ]
    trained.import_documents("stops", again)
    trained.import_documents("medicine", sentences(MEDICINE, 9, ["DRUG"]))
    pending = trained.pending()
    trained.update(accept=True, without=["stand-ins"], settings={"effort": 0.05})
    assert counts_of(trained) == before | pending
