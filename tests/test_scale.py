"""Large and endless input, and files as output."""

import json
import os
import select
import sys
import threading

import pytest
import spacy

from cilner.cli import build_app
from cilner.formats import read, to_json
from cilner.spacy_base import blank_pipeline
from corpus import TRAVEL, sentences, write_jsonl


def test_a_command_that_is_asked_for_by_name_is_the_only_one_built():
    assert [command.name for command in build_app("import").registered_commands] == ["import"]
    assert len(build_app("demo").registered_commands) == len(build_app().registered_commands)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes")
def test_predict_answers_each_line_before_the_next_comes(trained, tmp_path, monkeypatch):
    os.mkfifo(pipe := tmp_path / "pipe")
    ends = os.pipe()
    with os.fdopen(ends[0]) as answers, os.fdopen(ends[1], "w") as output:
        monkeypatch.setattr(sys, "stdout", output)
        words = ["predict", str(trained.path), str(pipe), "--format=text"]
        command = threading.Thread(target=build_app(), args=[words], kwargs={"standalone_mode": 0})
        command.start()
        with pipe.open("wb", 0) as feed:
            for text in ("It rained in Oslo.", "Anna flew to Paris."):
                feed.write(f"{text}\n".encode())
                assert select.select([answers], [], [], 60)[0]
                assert json.loads(answers.readline())["text"] == text
        command.join()


@pytest.mark.parametrize("name", ["out.jsonl", "out.parquet"])
def test_the_output_file_is_whole_or_untouched(cli, trained, tmp_path, name):
    if name.endswith("parquet"):
        pytest.importorskip("pyarrow")
    write_jsonl(file := tmp_path / "in.jsonl", sentences(TRAVEL, 5, []))
    printed = [json.loads(line) for line in cli("predict", trained, file).stdout.splitlines()]
    cli("predict", trained, file, "--output", output := tmp_path / name)
    assert [to_json(d)["spans"] for d in read(output)] == [line["spans"] for line in printed]
    before = output.read_bytes()
    file.write_text(file.read_text() + '{"text": 5}\n')
    assert "line 6" in cli("predict", trained, file, "--output", output, fails=True).stderr
    assert output.read_bytes() == before and not list(tmp_path.glob(".*.tmp"))
    assert "is the input" in cli("predict", trained, file, "--output", file, fails=True).stderr


def test_spacys_length_limit_stays_only_where_other_pipes_may_need_it(trained):
    alone, after_another = spacy.blank("en"), spacy.blank("en")
    after_another.add_pipe("sentencizer")
    for nlp in (alone, after_another):
        nlp.add_pipe("cilner", config={"model": str(trained.path)})
    assert alone(" " * 10**6 + "It rained in Oslo.").ents[-1].text == "Oslo"
    assert after_another.max_length == 10**6


def test_an_export_takes_no_endless_stretch_for_a_url(tmp_path):
    blank_pipeline("en").to_disk(tmp_path)
    nlp, url = spacy.load(tmp_path), "https://example.org/a-b"
    assert len(nlp(url)) == 1 < len(nlp(url + "c" * 10_000))


def test_a_pipe_holds_few_long_documents_at_once(trained, monkeypatch):
    monkeypatch.setattr("cilner.export.component.MOST_TOKENS_A_BATCH", 10)
    nlp, texts = spacy.blank("en"), iter(["It rained in Oslo."] * 9)
    nlp.add_pipe("cilner", config={"model": str(trained.path)})
    assert next(nlp.pipe(texts)).ents and len([*texts]) == 7
