"""Updates, predicts and exports on the fake device, and prints what happened as JSON.

Arguments: a folder to work in, an encoder, a Hugging Face tagger, and a project that knows PER.
"""

import json
import sys
from pathlib import Path

import spacy
import torch

from accelerator.fake import DEVICE, StrictDevice, aten
from cilner import Project
from cilner.model.runtime import devices
from corpus import MEDICINE, TRAVEL, sentences

TEXTS = ["Anna took aspirin in Paris.", "It rained in Cape Town. " * 25, ""]
FAULTS = {
    "mixed": lambda x: x + torch.ones(2),
    "float64": lambda x: x.double(),
    "numpy": lambda x: x.numpy(),
    "indices": lambda x: torch.ones(2)[x.long()],
}


def refuses(fault):
    try:
        fault(torch.ones(2, device=DEVICE))
    except (RuntimeError, TypeError):
        return True
    return False


def learn(project, templates, labels, method="default"):
    project.import_documents(labels[0], sentences(templates, 12, labels))
    version = project.update(method=method, settings={"effort": 0.03}, accept=True).version
    return version.details["device"]


def answers(project, device):
    found = project.tagger(device=device).predict(TEXTS)
    return [[span.key for span in spans] for spans in found]


def learn_predict_and_export(project, folder, mode):
    trained_on = learn(project, MEDICINE, ["DRUG"])
    mode.ran.clear()
    found = answers(project, None)
    predicted_there = mode.ran[aten.addmm] > 0
    config = {"components.cilner.device": "fake"}
    docs = spacy.load(project.export(folder), config=config).pipe(TEXTS)
    return {
        "trained on": trained_on,
        "predicted there": predicted_there,
        "device": found,
        "cpu": answers(project, "cpu"),
        "export": [[(e.start_char, e.end_char, e.label_) for e in doc.ents] for doc in docs],
    }


def main(folder, encoder, tagger, trained):
    devices.choose_device = lambda name=None: torch.device("cpu") if name == "cpu" else DEVICE
    devices.PIECES_A_BATCH[DEVICE.type] = 512
    with StrictDevice() as mode:
        report = {"refused": [name for name, fault in FAULTS.items() if refuses(fault)]}
        with Project(trained) as project:
            report["default"] = learn_predict_and_export(project, folder / "export", mode)
        with Project.create(folder / "adopted", encoder=str(encoder), adopt=str(tagger)) as project:
            report["adopted"] = learn_predict_and_export(project, folder / "export-2", mode)
        for method in ("learning-o", "skd"):
            with Project.create(folder / method, encoder=str(encoder)) as project:
                report[method] = [
                    learn(project, TRAVEL, ["PER", "LOC"], method),
                    learn(project, MEDICINE, ["DRUG"], method),
                ]
    print(json.dumps(report))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
