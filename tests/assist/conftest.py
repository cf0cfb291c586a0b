import pytest

from cilner import Check, Document, Span


@pytest.fixture
def add(project):
    """Imports unmarked texts, and returns their documents' ids."""

    def add(*texts, test=False):
        project.import_documents(texts[0], map(Document, texts), checked_for=(), test=test)
        ids = {document.text: document.id for document in project.documents}
        return [ids[text] for text in texts]

    return add


@pytest.fixture
def finish(project):
    """Checks a passage for some types, marking the phrases given for each."""

    def finish(passage, **phrases):
        text = project.documents[passage.document_id].text
        marks = [
            Span(start, start + len(phrase), label)
            for label, group in phrases.items()
            for phrase in group
            if (start := text.find(phrase, passage.start, passage.end)) >= 0
        ]
        check = Check(passage.start, passage.end, frozenset(phrases))
        return project.editor.record(passage.document_id, marks=marks, checks=[check])

    return finish
