import pytest

from cilner import InputError
from cilner.messages import Message, Remedy


def test_a_remedy_is_a_button_and_no_flag(analyst, project, monkeypatch):
    def fail(context):
        afresh = Remedy("learn it afresh", "update", {"relearn": ["DRUG"], "device": "cpu"})
        raise InputError(Message("Either ", afresh, " or ", Remedy("ask", "doctor"), "."))

    analyst.annotate(project, "aspirin")
    started, notice = [], analyst.window.notice
    monkeypatch.setattr(analyst.session.updating, "start", lambda _, **given: started.append(given))
    analyst.session.files.submit(fail)
    analyst.settle()
    assert (notice.text(), len(notice.remedies.buttons)) == ("Either learn it afresh or ask.", 1)
    analyst.remedy(notice, "Learn it afresh")
    assert (started[0]["relearn"], started[0]["device"], notice.text()) == (["DRUG"], "cpu", "")


def test_an_encoder_named_as_the_model_to_start_from_is_put_right_by_a_button(
    analyst, tiny_encoder
):
    analyst.click(analyst.window.start.new)
    dialog = analyst.dialog()
    analyst.type(dialog.adopt, str(tiny_encoder))
    analyst.click(dialog.ok)
    (remedy,) = analyst.wait_for(lambda: dialog.problem.remedies.buttons)
    assert dialog.problem.text().endswith("name it as the encoder.")
    analyst.click(remedy)
    analyst.wait_for(lambda: analyst.window.workspace)
    assert analyst.session.project.encoder == str(tiny_encoder)


def test_a_device_that_is_not_there_is_refused_without_a_flag(trained):
    with pytest.raises(InputError) as refusal:
        trained.update(relearn=["PER"], device="cuda:99")
    message = refusal.value.message
    assert message.plain.startswith("cuda:99: torch finds no such device")
    assert "--" not in message.plain and [r.command for r in message.remedies] == ["update"]


def test_a_message_covers_nothing_and_a_short_one_moves_nothing(analyst, project):
    page, window = analyst.annotate(project, "aspirin"), analyst.window
    before = page.geometry()
    for message in ("Short.", "A long message. " * 40):
        window.announce("error", message)
        analyst.settle()
        notice, words = window.notice, window.notice.contents.itemAt(1).widget()
        assert notice.mapTo(window, notice.rect().topLeft()).y() > page.geometry().bottom()
        assert words.height() >= words.heightForWidth(words.width())
        assert (page.geometry() == before) == (message == "Short.")
    window.notice.hide()
    analyst.settle()
    assert page.geometry() == before
