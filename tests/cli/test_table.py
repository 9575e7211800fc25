import pytest

from refal.cli.table import read_table
from refal.errors import InputError

CLEAN = "a,b,kind\n1.5,2,ham\n-3,4e1,spam\n0,7,spam\n"


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, label=None):
        path = tmp_path / "t.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, label)

    return write_and_read


@pytest.mark.parametrize(
    ("content", "label"),
    [
        (CLEAN, None),
        ("\ufeff" + CLEAN.replace("\n", "\r\n") + "\r\n,,\r\n", None),
        ('a, b, kind\n\n 1.5 , "2", ham\n-3,40,spam \n0,7,SPAM', None),
        ("\ufeffKind,a,b\nham,1.5,2\nspam,-3,40\nspam,0,7\n", "kind"),
        ("a,Label,b\n1.5,ham,2\n-3,spam,40\n0,spam,7\n", None),
        (",a,b,kind\n0,1.5,2,ham\n1,-3,40,spam\n2,0,7,spam\n", None),
    ],
)
def test_ways_to_save_one_table(read, content, label):
    table = read(content, label)
    assert table.X.tolist() == [[1.5, 2], [-3, 40], [0, 7]]
    assert table.labels == ["ham", "spam", "spam"]
    assert table.feature_columns == ["a", "b"]


def test_spellings_of_a_number_are_one_class(read):
    table = read("x,y\n5,1\n3,1.0\n4,+1\n2,-1\n")
    assert table.labels == [1, 1, 1, -1]
    assert (table.find_label("+1.0"), table.find_label("2")) == (1, None)


def test_a_quoted_label_may_hold_a_comma(read):
    assert read('x,y\n5,"no, never"\n3,yes\n').labels == ["no, never", "yes"]


def test_the_only_feature_is_never_taken_for_a_row_number(read):
    assert read("x,y\n1,a\n2,b\n3,b\n").feature_columns == ["x"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no data"),
        ("a,b,kind\n", "has no data"),
        (CLEAN + "\n1,ham\n", "line 6: 2 cells.* has 3"),
        (CLEAN + "1,x,ham\n", r"line 5, column 2 \('b'\): 'x' is not a finite number"),
        (CLEAN + "1,inf,ham\n", "line 5, column 2"),
        (CLEAN + ",1,ham\n", "line 5, column 1.*an empty cell"),
        (CLEAN + "1,1,\n", "line 5, column 3.*label is missing"),
        (CLEAN + "1,1,NA\n", "line 5, column 3.*label is missing"),
        ('a,kind\n1,"two\nlines"\nx,ham\n', "line 4, column 1"),
        ('a,kind\n1,ham\n2,"spam\n3,ham\n4,spam\n', "line 3.*quotes"),
        ("1,2,0\n3,5,1\n", "line 1 holds data"),
        ("1,2,ham\n3,5,spam\n4,4,ham\n", "line 1 holds data"),
        (CLEAN.replace(",", ";"), "separated by commas"),
        ("label,a,label\n1,2,3\n", "2 columns named 'label'"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_a_fault_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_an_unknown_label_column_lists_the_columns(read):
    with pytest.raises(InputError, match=r"no column 'class'.*a, b, kind"):
        read(CLEAN, "class")
