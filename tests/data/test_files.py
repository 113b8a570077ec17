"""A file gives the same estimates however it was saved."""

import gzip
import io

import pytest

import symmap
from symmap.data import FitWarning

pytestmark = pytest.mark.filterwarnings("ignore::symmap.data.FitWarning")

MEAN = symmap.derive("x ~ Normal(mu, sd=1); mu ~ Flat()")
CLEAN = "g,note,x\nNO,a,1.5\nNA,b,1200.25\n1.10,c,-2\n1.1,d,3\n007,e,4\nNO,f,2.5\nSão Paulo,g,0.5\n"
EXPECTED = {"1.1": 3, "1.10": -2, "007": 4, "NA": 1200.25, "NO": 2, "São Paulo": 0.5}
EUROPEAN = CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25")


def means(source, **options):
    fit = MEAN.fit(source, by="g", **options)
    return dict(zip(fit["g"], fit["mu"], strict=True))


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.csv"):
        (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


VARIANTS = {
    "clean": CLEAN,
    "semicolons and decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "thousands spaces": EUROPEAN.replace("1200", "1\u202f200"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Macintosh": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 3),
    "header case and spaces": CLEAN.replace("g,note,x", " G ,Note, X"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "spaces after a label": CLEAN.replace("NO,a", "NO ,a"),
    "spaces before a quote": CLEAN.replace("NO,f", '  "NO",f'),
    "empty rows": CLEAN.replace("NA,", "\n,,\n  \nNA,") + ",,\n\n",
    "title": "X\nby region, 2024\n\n" + CLEAN,
    "trailing separator": CLEAN.replace("5\n", "5,\n"),
    "line end in a cell": CLEAN.replace(",a,", ',"two\nlines",'),
    "minus sign": CLEAN.replace("-", "−"),
    "total": CLEAN + "Total,,1209.75\n",
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
def test_variant(saved, content):
    fit = MEAN.fit(saved(content), by="g")
    assert list(zip(fit["g"], fit["mu"], strict=True)) == list(EXPECTED.items())
    assert (fit.rows_read, fit.rows_missing) == (7, 0)


def test_streams():
    assert means(io.StringIO(CLEAN)) == means(io.BytesIO(CLEAN.encode("utf-16"))) == EXPECTED


def test_workbook(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in [["Survey"], [], [None, "G", "X"], [None, 7, 1.5], [None, "007", "2,5"], [], [None, 7, 2]]:
        sheet.append(row)
    sheet.append([None, "merged", 1])
    sheet.append([None, None, 2])
    sheet.merge_cells("B8:B9")
    book.save(path := tmp_path / "book.xlsx")
    assert means(path) == {"7": 1.75, "007": 2.5, "merged": 1.5}
    with pytest.raises(symmap.SymmapError, match="no column"):
        means(path, sheet="Sheet")


def test_a_path_is_not_a_pattern(saved):
    saved("g,x\na,1\n", "a1.csv")
    assert means(saved("g,x\na,2\n", "a[1].csv")) == {"a": 2}


def test_what_comes_late_in_a_file_is_still_read(saved):
    content = "g;x\n" + "a;1\n" * 300_000 + "Zürich;0.4\nb;0,5\n"
    assert means(saved(content.encode("cp1252"))) == {"a": 1, "b": 0.5, "Zürich": 0.4}


def test_an_encoding_can_be_given(saved):
    assert means(saved("g,x\nŁódź,1\n".encode("cp1250")), encoding="cp1250") == {"Łódź": 1}


def test_missing_values_are_counted_and_reported(saved):
    with pytest.warns(FitWarning, match="4 of 6"):
        fit = MEAN.fit(saved("g,x\na,1\na,\na,NA\na,nan\na\n,3\n"), by="g")
    assert (fit["g"], fit["mu"], fit.rows_missing) == (["a", None], [1, 3], 4)


def test_an_ambiguous_number_needs_the_decimal_mark(saved):
    path = saved("g;x\na;1.234\n")
    with pytest.raises(symmap.SymmapError, match=r"Row 2 .*'1\.234'.*--decimal"):
        means(path)
    assert (means(path, decimal="."), means(path, decimal=",")) == ({"a": 1.234}, {"a": 1234})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\ng,x\na,1\n\na,many\n", "Row 6 .* x is 'many'"),
        ("g,x\na,inf\n", "Row 2 .* not a finite number"),
        ("g,x\na,1\nb,1,5\n", "Row 3 .* 3 cells"),
        ('g,x\na,1\n"b,2\nc,3\n', "Row 3 .* quote"),
        ("g,x,X \na,1,2\n".replace("x", " X"), "2 columns"),
        ("g,y\na,1\n", "no column 'x' .* 'g', 'y'"),
        ("g,x\n", "no rows"),
        ("", "no rows"),
        (b"PAR1 and no more", "Cannot read"),
        (b"PK\x03\x04 and no more", "Cannot read"),
        (bytes(range(256)), "Cannot read|no column"),
    ],
)
def test_refusals(saved, content, message):
    with pytest.raises(symmap.SymmapError, match=message):
        means(saved(content))


def test_a_missing_file(tmp_path):
    with pytest.raises(symmap.SymmapError, match="No such file"):
        means(tmp_path / "absent.csv")
