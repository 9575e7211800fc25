import argparse
import csv
import io
import sys

import numpy as np
import pytest
import scipy.sparse

from refal.cli.table_options import add_table_arguments, table_settings
from refal.errors import InputError
from refal.files import read, read_like, source, write_table
from refal.files import sheet as rows

CLEAN = "a,b,label\n1.5,2,ham\n-3,4e1,spam\n0,7,\n"


@pytest.fixture
def save(tmp_path):
    def write(content, name="t.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


def read_path(*arguments):
    parser = argparse.ArgumentParser()
    add_table_arguments(parser)
    args = parser.parse_args(list(map(str, arguments)))
    return read(args.file, table_settings(args))


@pytest.fixture
def load(save):
    return lambda content, *options: read_path(save(content), *options)


def labelled(*labels):
    return "x,label\n" + "".join(f"{i}.5,{label}\n" for i, label in enumerate(labels))


def with_column(name, cells):
    return f"{name},x,label\n" + "".join(f'"{cell}",{i % 3 * 2},\n' for i, cell in enumerate(cells))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n") + "\r\n,,\r\n",
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Mail, by week\n\n" + CLEAN,
        "Mail,,\n,,\n" + CLEAN,
        CLEAN.replace("\n", ",\n"),
        'a, b, Label\n\n 1.5 , "2", ham\n−3,40,spam \n0,7,N/A',
        "label,a,b\nham,1.5,2\nspam,-3,40\n?,0,7\n",
        ",a,b,label\n7,1.5,2,ham\n1,-3,40,spam\n3,0,7,NA\n",
        'a,b,label\n"1,5",200%,ham\n(3),$40,spam\n0,7 €,nan\n',
        "a,refal_rank,b,label\n1.5,9,2,ham\n-3,,40,spam\n0,1,7,\n",
    ],
)
def test_ways_to_save_one_table(load, content):
    table = load(content)
    assert table.X.tolist() == [[1.5, 2], [-3, 40], [0, 7]]
    assert table.labels == ["ham", "spam", None]


def test_lines_are_those_that_an_editor_shows(load, monkeypatch):
    monkeypatch.setattr(source, "PIECE", 3)
    table = load('Title\r\n\r\nx,label\r\n1,"no,\r\nnever"\r\n\r\n5,yes\r\n')
    assert (table.lines, table.labels) == ([4, 7], ["no,\r\nnever", "yes"])


def test_standard_input_and_other_encodings(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(labelled("thé", "").encode("cp1252"))))
    assert read_path("-", "--encoding", "cp1252").labels == ["thé", None]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["1", "1.0", "+1", "-1", "0"], [1, 1, 1, -1, 0]),
        ([" SPAM ", "Spam", "Spam", "none"], ["Spam", "Spam", "Spam", "none"]),
        (["", "?"], [None, None]),
        *((3 * [a] + [b], 3 * [a] + [b]) for a, b in [("grade1", "grade2"), ("type a", "type b")]),
        *((3 * [a] + [b], 3 * [a] + [b]) for a, b in [("cat", "car"), ("A", "A-"), ("male", "female")]),
    ],
)
def test_labels(load, typed, meant):
    assert load(labelled(*typed)).labels == meant


@pytest.mark.parametrize("slip", ["spma", "spm", "spamm", "soam", "spam?"])
def test_a_slip_is_refused_unless_it_is_listed(load, slip):
    content = labelled("spam", "spam", "spam", "ham", slip)
    with pytest.raises(InputError, match=r"line 6, column 2.*slip for 'spam'"):
        load(content)
    assert load(content, "--classes", f"ham,spam,{slip}").labels[-1] == slip
    with pytest.raises(InputError, match=r"line 6.*not among --classes"):
        load(content, "--classes", "ham,spam")


def test_labelling_may_begin_without_a_column(load, tmp_path):
    table = load("a,b\n1,0\n5,1\n", "--label", "label", "--classes", "no,yes")
    assert (table.X.shape, table.labels, table.classes) == ((2, 2), [None, None], ["no", "yes"])
    write_table(table, {"refal_rank": [None, 1]}, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "a,b,label,refal_rank\n1,0,,\n5,1,,1\n"


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("n", range(5, 35), "numbers the rows"),
        ("n", [7 * i % 30 for i in range(30)], "numbers the rows"),
        ("n", [i for i in range(30) if i != 9], "numbers the rows"),
        ("customer_id", [i * i for i in range(30)], "identifier"),
        ("file", [f"{i}.png" for i in range(30)], "identifier"),
        ("code", [f"2021_{i}" for i in range(30)], "identifier"),
        ("day", [f"2024-01-0{1 + i % 3}" for i in range(30)], "dates or times"),
        ("order_date", [45000 + i * i for i in range(30)], "dates or times"),
        ("spare", ["", "NA"], "empty"),
    ],
)
def test_columns_that_would_mislead_are_left_out(load, name, cells, reason):
    table = load(with_column(name, cells))
    assert table.X.shape[1] == 1
    assert f"Left out: {name} ({reason})." in table.summary


def test_notes_made_while_labelling_do_not_change_the_features(load):
    table = load("x,label,by,sure\n1,a,me,5\n3,b,me,quite\n" + "7,,,\n" * 10)
    assert table.X.ravel().tolist() == [1, 3, *[7] * 10]


def test_options_overrule_what_a_column_looks_like(load):
    content = with_column("n", [1, 2, 3])
    assert load(content, "--numbers", "n").X.tolist() == [[1, 0], [2, 2], [3, 4]]
    assert load(content, "--categories", "n", "--ignore", "x").X.tolist() == np.eye(3).tolist()
    assert load(content, "--id", "x", "--numbers", "n").identifiers == {"x": ["0", "2", "4"]}


def test_a_second_file_gets_the_first_ones_categories_and_medians(load, save):
    first = load("size,hue,label\n1,red,No\n,Blue,yes\n9, RED.,\n2,,\n")
    assert first.X.tolist() == [[1, 0, 1], [2, 1, 0], [9, 0, 1], [2, 0, 0]]
    assert "Empty cells filled with the median: size (1)." in first.summary
    second = read_like(first, save("Hue;more;size\ngreen;x;\nred;y;7,5\n", "u.csv"))
    assert (second.X.tolist(), second.labels) == ([[2, 0, 0], [7.5, 0, 1]], [None, None])
    assert read_like(first, save("hue,size,label\nred,1,NO\n", "u.csv")).labels == ["No"]
    with pytest.raises(InputError, match="no column 'size'"):
        read_like(first, save("hue,x\nred,1\n", "u.csv"))


def test_a_thousands_mark_needs_proof_or_an_option(load):
    content = with_column("n", ["1,234", "17"])
    with pytest.raises(InputError, match=r"line 2, column 1.*decimal='point'"):
        load(content)
    assert load(content, "--decimal", "point").X[0, 0] == 1234
    assert load(content, "--decimal", "comma").X[0, 0] == 1.234
    assert load(with_column("n", ["1,234", "2.5"])).X[0, 0] == 1234
    assert load("n;label\n1.234;\n2,5;\n").X[0, 0] == 1234


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no data"),
        ("a,b,label\n", "has no data"),
        (CLEAN + "\n1,ham\n", "line 6: 2 cells.* has 3"),
        (CLEAN + "1,5,2,ham\n", "line 5: 4 cells"),
        ('a,b,label\n"1,234","2,500",\n', r"line 2, column 1 .*'1,234' may hold .* as in 'b'; give decimal"),
        ('a,label\n1,ham\n2,"spam\n3,ham\n4,spam\n', "line 3.*quotes"),
        ("n,x,label\n1,5,a\n2,7,b\n3,1,\nTotal,13,\n", "line 5, column 1.*sums up"),
        ("1,2,0\n3,5,1\n", "line 1 holds data"),
        ("1,2,ham\n3,5,spam\n4,4,ham\n", "line 1 holds data"),
        ("label,a,label\n1,2,3\n", "2 columns named 'label'"),
        ("a,b\n1,0\n5,1\n", "no column 'label'.*one of: a, b"),
        ("n,label\n1,a\n2,b\n3,b\n", "no features.*text, numbers or categories"),
        (labelled(0.1, 0.2, 0.3), "do not look like classes"),
        (CLEAN.encode("utf-16"), "CSV UTF-8.*--encoding"),
        (b"PK\x03\x04", "workbook"),
        ("1 1:1\n1 2:1 2:5\n", "line 2: an index is repeated"),
        ("1 1:1\n1 2:x\n", "line 2.*not LIBSVM"),
        ("1 1:1\n1 2:nan\n", "line 2.*finite"),
        ("1 1:1\n1 99999999999:1\n", "line 2.*limit"),
    ],
)
def test_a_fault_is_named(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


@pytest.mark.parametrize(
    ("module", "limit"),
    [(source, "MOST_BYTES"), (rows, "MOST_ROWS"), (rows, "MOST_COLUMNS"), (rows, "MOST_NUMBERS")],
)
def test_a_file_past_a_limit_is_refused(load, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(InputError, match="more than 2 "):
        load(CLEAN)


def test_libsvm_files_share_a_width_and_an_index_base(load, save):
    first = load("+1 3:1 1:2 # unsorted\n\n-1\n0 1:5\n")
    assert first.X.toarray().tolist() == [[2, 0, 1], [0, 0, 0], [5, 0, 0]]
    assert (first.labels, first.lines) == ([1, -1, 0], [1, 3, 4])
    assert read_like(first, save("? 2:4 9:1\n", "u")).X.toarray().tolist() == [[0, 4, 0]]
    with pytest.raises(InputError, match="line 1: index 0"):
        read_like(first, save("1 0:4\n", "u"))
    from_zero = load("1 0:7 2:1\n0 1:5\n", "--unlabelled", "0")
    assert (from_zero.X.toarray().tolist(), from_zero.labels) == ([[7, 0, 1], [0, 5, 0]], [1, None])
    assert read_like(from_zero, save("2:4\n", "u")).X.toarray().tolist() == [[0, 0, 4]]


def test_features_stay_with_their_rows_when_our_table_is_sorted(load, tmp_path):
    X, features = np.arange(6.0).reshape(3, 2), tmp_path / "x.npy"
    np.save(features, X)
    table = load("label\na\n\nb\n", "--features", features)
    assert table.labels == ["a", None, "b"]
    write_table(table, {}, tmp_path / "out.csv")
    header, *lines = (tmp_path / "out.csv").read_text().splitlines()
    back = load("\n".join([header, *lines[::-1]]), "--features", features)
    assert (back.X.tolist(), back.labels) == (X[::-1].tolist(), ["b", None, "a"])
    for content, message in [
        ("n,label\n2,a\n1,\n3,b\n", "out of order"),
        ("label\na\nb\n", "2 rows, but .* has 3"),
        ("label,refal_row\na,1\nb,1\n,3\n", "line 3.*once"),
    ]:
        with pytest.raises(InputError, match=message):
            load(content, "--features", features)


def test_arrays_are_read_but_pickles_are_not(load, tmp_path):
    path, content = tmp_path / "x.npz", "name,label\np,a\nq,\n"
    scipy.sparse.save_npz(path, scipy.sparse.csr_matrix(np.eye(2)))
    assert load(content, "--features", path).X.toarray().tolist() == [[1, 0], [0, 1]]
    np.savez(path, images=np.ones((2, 3, 3)))
    table = load(content, "--features", path)
    assert (table.X.shape, table.identifiers) == ((2, 9), {"name": ["p", "q"]})
    np.savez(path, np.array([[1], [None]]))
    with pytest.raises(InputError, match="pickles"):
        load(content, "--features", path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_table_comes_back_in_its_dialect(load, tmp_path, encoding):
    mark = "\ufeff" * (encoding == "utf-8")
    content = mark + 'Title\r\nx;refal_old;label\r\n-1,50;9; Thé\r\n007;8;"a;b"\r\n'
    table = load(content.encode(encoding), "--encoding", encoding)
    write_table(table, {"refal_p": [0.25, None]}, tmp_path / "out.csv")
    expected = mark + 'Title\r\nx;label;refal_p\r\n-1,50; Thé;0,25\r\n007;"a;b";\r\n'
    assert (tmp_path / "out.csv").read_bytes() == expected.encode(encoding)
    with pytest.raises(InputError, match="never overwritten"):
        write_table(table, {}, tmp_path / "t.csv")


def test_formulas_stay_text_and_read_back_alike(load, tmp_path):
    table = load("=who,kind,x,label\n=1+1,@a,-1e-3,+ve\n-b,@a,+2,-\n c,=b,-.5,\n")
    write_table(table, {"refal_predicted": ["+ve", "-", -1]}, tmp_path / "out.csv")
    written = (tmp_path / "out.csv").read_text()
    assert list(csv.reader(written.splitlines())) == [
        ["'=who", "kind", "x", "label", "refal_predicted"],
        ["'=1+1", "'@a", "-1e-3", "'+ve", "'+ve"],
        ["'-b", "'@a", "+2", "'-", "'-"],
        [" c", "'=b", "-.5", "", "-1"],
    ]
    for saved in (written, written.replace("'", ""), written.replace("'@", "@", 1)):
        back = load(saved)
        assert (back.X.tolist(), back.labels) == (table.X.tolist(), ["+ve", "-", None])
        assert back.identifiers == {"=who": ["=1+1", "-b", "c"]}
