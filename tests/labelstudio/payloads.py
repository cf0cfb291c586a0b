"""Bodies in the shapes that Label Studio 1.23 sends, cut down to the fields that matter."""

import time


def config(*labels):
    tags = "".join(f'<Label value="{label}"/>' for label in labels)
    return (
        f'<View><Labels name="label" toName="text">{tags}</Labels>'
        '<Text name="text" value="$text"/></View>'
    )


def region(start, end, label, origin="manual", text=None, control="label"):
    value = {"start": start, "end": end, "labels": [label]} | ({"text": text} if text else {})
    return {
        "id": f"r{start}-{end}",
        "from_name": control,
        "to_name": "text",
        "type": "labels",
        "origin": origin,
        "value": value,
    }


def mark(text, words, label, origin="manual"):
    start = text.index(words)
    return region(start, start + len(words), label, origin, words)


def regions_of(document):
    return [region(span.start, span.end, span.label) for span in document.spans]


def predict_request(texts, label_config, context=None):
    tasks = [
        {"id": number, "data": {"text": text}, "meta": {}, "annotations": [], "predictions": []}
        for number, text in enumerate(texts, 1)
    ]
    params = {"login": None, "password": None, "context": context}
    return {
        "tasks": tasks,
        "project": "1.1700000000",
        "label_config": label_config,
        "params": params,
    }


def found_in(prediction):
    return [(r["value"]["text"], *r["value"]["labels"]) for r in prediction["result"]]


def eventually(look, seconds=120):
    """What `look` returns, once that is true."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found
