"""What a spaCy engineer would do, in a process of its own that never imports cilner by name."""

import json
import multiprocessing
import sys

import spacy


def entities(docs):
    return [[[e.text, e.label_, round(e._.cilner_score, 1)] for e in doc.ents] for doc in docs]


def main(package, folder, texts):
    spacy.blank("en")
    # spaCy's Thinc imports torch by itself, so the sign of a heavy import is what comes with it.
    heavy = {"transformers", "cilner.model", "cilner.project", "PySide6"}
    seen = {"imported": sorted(heavy & sys.modules.keys())}

    import torch

    # Start the thread pool that a forked worker would deadlock on.
    torch.set_num_threads(2)
    (torch.ones(512, 512) @ torch.ones(512, 512)).sigmoid()
    seen["wheel"] = entities(spacy.load(package).pipe(texts))
    nlp = spacy.load(folder)
    seen["moved"] = entities(map(nlp, texts))
    for method in {"fork", "spawn"} & set(multiprocessing.get_all_start_methods()):
        if (method, sys.platform) != ("fork", "darwin"):
            multiprocessing.set_start_method(method, force=True)
            seen[method] = entities(nlp.pipe(texts, n_process=2, batch_size=8))
    seen["threads"] = torch.get_num_threads()
    seen["qt"] = "PySide6" in sys.modules
    json.dump(seen, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:], json.load(sys.stdin))
