import re
from html.parser import HTMLParser

import pytest

from cilner import CilnerError, Document, Span
from cilner.data import whole_text
from cilner.documents.sampling import Passage
from cilner.drift.compare import compare
from cilner.drift.page import render_page, write_page
from cilner.drift.sample import Observation
from cilner.model.bundle import LabelSpec, Manifest


class Page(HTMLParser):
    """The elements of a page, its visible text, and the text of each list."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.text, self.lists, self._list = [], "", {}, None
        self.feed(re.sub(r"<style>.*?</style>", "", html, flags=re.DOTALL))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        self._list = dict(attrs)["id"] if tag == "ul" else self._list

    def handle_endtag(self, tag):
        self._list = None if tag == "ul" else self._list

    def handle_data(self, data):
        self.text += data
        if self._list:
            self.lists[self._list] = self.lists.get(self._list, "") + data


def manifest(version, labels):
    rows = tuple(LabelSpec(index, label, 0.5) for index, label in enumerate(labels))
    return Manifest("spans", version, "encoder", "en", rows)


def seen(text, label, before, after, held_out=True):
    """A passage whose first word is marked `label`, with what each version called that word."""

    def spans(name):
        return (Span(0, text.index(" "), name),) if name else ()

    content = Document(text, spans(label), whole_text(text, [label]))
    return Observation(Passage(1, 0, held_out, content), spans(before), spans(after), ())


def report_of(observations, old, new=()):
    return compare(observations, manifest(2, [*old, *new]), manifest(1, old))


@pytest.fixture
def report():
    observations = [
        *(seen(f"Oslo is {n} hours away.", "LOC", "LOC", "LOC") for n in range(4)),
        seen("Bo stayed.", "PER", "PER", "PER"),
        *(seen(f"Anna left at {n}.", "PER", "PER", None) for n in range(3)),
        seen("Lloyds closed.", "BANK", "ORG", "BANK", held_out=False),
        seen("Acme closed.", "ORG", "ORG", "ORG", held_out=False),
    ]
    return report_of(observations, ["LOC", "PER", "ORG", "MONEY"], ["BANK"])


def test_it_gives_the_warning_the_scores_and_the_worst_type_first(report):
    text = Page(render_page(report)).text
    assert report.warnings[0] in text
    assert re.search(r"PER past the limit .*? 100\.0 40\.0 −60\.0 \(−\d+ to \+\d+\) 4 .* LOC", text)
    assert "ORG no held-out marks" in text
    assert "Not measured, as the passages hold none: MONEY." in text


def test_each_count_leads_to_its_sentences(report):
    page = Page(render_page(report))
    links = [attrs["href"] for tag, attrs in page.elements if tag == "a"]
    assert {link.removeprefix("#") for link in links} == set(page.lists)
    assert page.lists["type-1-lost"].count("Anna left") == 3
    assert "Lloyds closed. now BANK" in page.lists["type-3-taken_over"]


def test_the_plot_puts_each_score_on_its_axis(report):
    page = Page(render_page(report))
    places = [attrs["cx"] for tag, attrs in page.elements if tag == "circle"]
    assert places[2:4] == ["100.0%", "40.0%"]


def test_text_and_type_names_stay_text_and_nothing_is_fetched():
    label, text = '"><img src=x>', "<b>Bo</b> said </li><script>alert(1)</script> {{ 7 * 7 }}"
    html = render_page(report_of([seen(text, label, label, None)], [label]))
    page = Page(html)
    assert text in page.text and label in page.text
    assert not {"script", "img", "b", "link"} & {tag for tag, _ in page.elements}
    assert not re.search(r"https?:|url\(|@import", html)


def test_a_first_version_and_an_empty_sample_claim_no_drift_figure():
    first = compare([seen("Bo stayed.", "PER", None, "PER")], manifest(1, ["PER"]), None)
    assert "first version" in Page(render_page(first)).text
    assert "Drift was not measured" in Page(render_page(report_of([], ["PER"]))).text


def test_the_command_writes_the_page(cli, updated, tmp_path):
    cli("drift", updated, "--html", tmp_path / "drift.html")
    text = Page((tmp_path / "drift.html").read_text("utf-8")).text
    assert "Version 2 against version 1" in text and "DRUG" in text


@pytest.mark.parametrize("name", ["missing/drift.html", "."])
def test_a_path_that_cannot_be_written_is_explained(report, tmp_path, name):
    with pytest.raises(CilnerError, match="cannot be written"):
        write_page(report, tmp_path / name)


def test_the_page_is_never_written_over_a_project(trained):
    with pytest.raises(CilnerError, match="keeps its own data"):
        write_page(trained.drift(), trained.path / "project.db")
    assert trained.versions.accepted
