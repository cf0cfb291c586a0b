"""Flags and comments on passages, and the count of passages that are done."""

from cilner import Check, Document
from cilner.documents import Comment


def test_a_comment_is_replaced_cleared_and_removed_with_its_document(project):
    project.import_documents("notes", [Document("One. Two.")])
    project.import_documents("more", [Document("Three.")])
    revision, kept = project.revision, Comment(2, 0, 6, "Ask about this 😀")
    for comment in (kept, Comment(1, 0, 5, "first"), Comment(1, 0, 5, flagged=True)):
        project.comments.save(comment)
    project.comments.save(Comment(1, 5, 9, "gone"))
    project.comments.save(Comment(1, 5, 9))
    assert list(project.comments) == [Comment(1, 0, 5, "", True), kept]
    assert project.revision == revision

    project.remove("notes")
    project.comments.save(Comment(1, 0, 5, "too late"))
    assert list(project.comments) == [kept]


def test_a_passage_counts_once_and_only_if_checked_for_all_the_types(project):
    project.import_documents("people", [Document("Anna")], checked_for=["PER"])
    project.import_documents("notes", [Document("One. Two.")])
    project.types.add("DRUG")
    for start, end in ((0, 5), (0, 5), (5, 9)):
        project.editor.record(2, checks=[Check(start, end, frozenset({"PER", "DRUG"}))])
    count = project.documents.count_checked
    assert (count(["PER"]), count(["DRUG"]), count(["DRUG", "PER"])) == (3, 2, 2)
