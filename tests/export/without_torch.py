"""Runs a fast export in a process that cannot import what made it."""

import json
import multiprocessing
import sys
from importlib.machinery import PathFinder

ABSENT = {"torch", "transformers", "onnx", "sqlite_utils"}


class Forgetful(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name in ABSENT else super().find_spec(name, path, target)


sys.meta_path[sys.meta_path.index(PathFinder)] = Forgetful


def entities(docs):
    return [[[entity.text, entity.label_] for entity in doc.ents] for doc in docs]


def main(package, folder, texts):
    import spacy

    seen = {"wheel": entities(spacy.load(package).pipe(texts))}
    nlp = spacy.blank("en")
    nlp.add_pipe("cilner", config={"model": folder})
    seen["one by one"] = entities(map(nlp, texts))
    if sys.platform == "linux":
        multiprocessing.set_start_method("fork", force=True)
        seen["forked"] = entities(nlp.pipe(texts, n_process=2, batch_size=8))
    assert not ABSENT & sys.modules.keys()
    json.dump(seen, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:], json.load(sys.stdin))
