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
