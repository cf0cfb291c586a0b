"""Unmarked text in tables, Word files and PDFs."""

import io
import zipfile

import pytest
from openpyxl import Workbook
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from cilner.data import Document
from cilner.errors import InputError

TEXTS = ["Ann came, saw and left", 'Bo said "no"\nat once']


def workbook(*sheets):
    book, file = Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def pdf(*texts, password=None):
    writer, file = PdfWriter(), io.BytesIO()
    names = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(name) for key, name in names.items()})
    for text in texts:
        page, content = writer.add_blank_page(300, 300), StreamObject()
        fonts = DictionaryObject({NameObject("/F"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        content.set_data(f"BT /F 12 Tf 20 200 Td ({text}) Tj ET".encode())
        page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(file)
    return file.getvalue()


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("column", ["Text", "Complaint"])
@pytest.mark.parametrize("above", ["", "Exported on Monday\n\n", "Report,,\n,,\n", "sep=,\n"])
def test_a_table_with_any_separator_and_title(load, separator, column, above):
    first, second = ('"{}"'.format(text.replace('"', '""')) for text in TEXTS)
    rows = [["id", column, "via"], ["1", first, "web"], ["", "", ""], ["2", second, "mail"]]
    content = above.replace(",", separator) + "\n".join(map(separator.join, rows))
    assert load(content, "a.csv") == [
        Document(TEXTS[0], id="1", meta={"via": "web"}),
        Document(TEXTS[1], id="2", meta={"via": "mail"}),
    ]


def test_two_columns_of_prose_need_a_choice(marks):
    content = "question,answer\nIs it far off,It is quite near\n"
    with pytest.raises(InputError, match=r"'question', 'answer'.*--text-column"):
        marks(content, "a.csv")
    for column in ("Answer", "2"):
        assert marks(content, text_column=column) == [("It is quite near", [])]


@pytest.mark.parametrize(
    ("content", "name", "texts"),
    [
        ('text\nAnn came, and left\n"Bo, too"\n', "a.csv", ["Ann came, and left", "Bo, too"]),
        ('id, text\n1, "Ann, too"\n2, Bo\n', "a.csv", ["Ann, too", "Bo"]),
        ("1,Ann came and left\n2,Bo did so too\n", "a.csv", ["Ann came and left", "Bo did so too"]),
        ('id\ttext\n1\t"No" said Bo\n2\tA 5" nail\n', "a.tsv", ['"No" said Bo', 'A 5" nail']),
        (
            "Well, yes\nOh, no\nSo, go\nAh, me\n",
            "a.txt",
            ["Well, yes", "Oh, no", "So, go", "Ah, me"],
        ),
        ("Ann came, and left.\nBo, too.\n", "a.csv", ["Ann came, and left.", "Bo, too."]),
        ("Ann met Bo\nThey left, then\n", "a.csv", ["Ann met Bo", "They left, then"]),
    ],
)
def test_tables_and_prose_are_told_apart(load, content, name, texts):
    assert [document.text for document in load(content, name)] == texts


@pytest.mark.parametrize("row", ["2,Bo came, and left", '2,"Bo came'])
def test_a_broken_row_is_named(load, row):
    with pytest.raises(InputError, match=r"line 3: .*quotes"):
        load(f"id,text\n1,Ann\n{row}\n3,Cy\n", "a.csv")


def test_an_empty_text_cell_is_noted_or_keeps_its_turn(load, notes):
    content = "id,text\n1,\n2,Bo\n"
    assert [document.id for document in load(content)] == ["2"]
    assert [note.kind for note in notes] == ["skipped"]
    assert [document.id for document in load(content, texts_only=True)] == ["1", "2"]


@pytest.mark.parametrize(
    "cell", ["[(0, 3, 'PER')]", '[{""start"": 0, ""end"": 3, ""labels"": [""PER""]}]']
)
def test_spans_in_a_cell_are_marks(marks, cell):
    assert marks(f'text,label\nAnn ran,"{cell}"\nHi,[]\n') == [
        ("Ann ran", [("Ann", "PER")]),
        ("Hi", []),
    ]


def test_a_workbook_is_read_sheet_by_sheet(load, notes):
    first = [["Complaints"], [], ["id", "text"], [1, TEXTS[0]]]
    totals = [["year", "count"], [2020, 4]]
    documents = load(workbook([["Made on Monday"]], first, totals, [["text"], [TEXTS[1]]]), "a.csv")
    assert documents == [Document(TEXTS[0], id="1"), Document(TEXTS[1])]
    assert [note.kind for note in notes] == ["skipped"] * 3
    with pytest.raises(InputError, match="--text-column"):
        load(workbook(totals))


def test_a_workbook_of_words_and_tags(marks):
    rows = [["word", "tag"], ["Ann", "B-PER"], [5, "O"], [], ["Hi", "O"]]
    assert marks(workbook(rows)) == [("Ann 5", [("Ann", "PER")]), ("Hi", [])]


def test_word_text_as_it_reads_with_changes_accepted(load):
    body = (
        "<p><pPr><tabs><tab/></tabs></pPr><r><t>Ann </t></r>"
        "<del><r><delText>sat</delText></r></del>"
        "<ins><r><t>ran</t><br/><t>off</t></r></ins></p><p/>"
        "<tbl><tr><tc><p><hyperlink><r><t>In a cell</t></r></hyperlink></p></tc></tr></tbl>"
    )
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(
            "word/document.xml", f'<document xmlns="{space}"><body>{body}</body></document>'
        )
    assert load(file.getvalue()) == [Document("Ann ran\noff"), Document("In a cell")]
    assert load(file.getvalue(), split="file") == [Document("Ann ran\noff\n\nIn a cell\n")]


def test_a_pdf_gives_its_pages(load, notes):
    assert load(pdf("Ann ran", "", "Bo sat")) == [Document("Ann ran"), Document("Bo sat")]
    assert notes[0].place.endswith("page 2")
    with pytest.raises(InputError, match="OCR"):
        load(pdf(""))
    with pytest.raises(InputError, match="password"):
        load(pdf("Ann ran", password="secret"))
