"""Fixtures: a Hugging Face tagger and a spaCy pipeline that find PER and LOC in `corpus`."""

import pytest

from cilner import Project
from corpus import MEDICINE, TRAVEL, sentences

TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
TRAINING = sentences(TRAVEL, 64, ["PER", "LOC"]) + sentences(MEDICINE, 32, ["PER", "LOC"])


@pytest.fixture(scope="session")
def hub_tagger(tiny_encoder, tmp_path_factory):
    return write_tagger(tmp_path_factory.mktemp("hub-tagger"), tiny_encoder, TRAINING)


@pytest.fixture(scope="session")
def spacy_pipeline(tmp_path_factory):
    return write_spacy_pipeline(tmp_path_factory.mktemp("spacy-pipeline"), TRAINING, epochs=4)


@pytest.fixture
def tagger_project(tmp_path, hub_tagger, tiny_encoder):
    with Project.create(tmp_path / "tagger", adopt=hub_tagger, encoder=tiny_encoder) as project:
        yield project


def write_tagger(folder, encoder, documents):
    import torch
    import transformers

    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    model = transformers.AutoModelForTokenClassification.from_pretrained(
        encoder, id2label=dict(enumerate(TAGS))
    )
    batch = tokenizer([document.text for document in documents], padding=True, return_tensors="pt")
    labels = torch.zeros_like(batch.input_ids)
    for row, document in enumerate(documents):
        for span in document.spans:
            first, last = (batch.char_to_token(row, at) for at in (span.start, span.end - 1))
            labels[row, first : last + 1] = TAGS.index(f"I-{span.label}")
            labels[row, first] = TAGS.index(f"B-{span.label}")
    # So that it does as well far into a long text as in these short ones.
    model.bert.embeddings.position_embeddings.requires_grad_(False).weight.zero_()
    optimiser = torch.optim.Adam(model.parameters(), 1e-2)
    for _ in range(30):
        optimiser.zero_grad()
        model(**batch, labels=labels).loss.backward()
        optimiser.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def write_spacy_pipeline(folder, documents, epochs, **ner):
    import spacy
    from spacy.training import Example

    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    nlp.add_pipe("ner", config=ner)
    examples = [
        Example.from_dict(nlp.make_doc(d.text), {"entities": [span.key for span in d.spans]})
        for d in documents
    ]
    optimiser = nlp.initialize(lambda: examples)
    for batch in spacy.util.minibatch(examples * epochs, 8):
        nlp.update(batch, sgd=optimiser)
    nlp.add_pipe("entity_ruler").add_patterns(
        [{"label": "BRAND", "pattern": "warfarin", "id": "w"}]
    )
    nlp.to_disk(folder)
    return folder
