"""A command that cannot go on names the cause, exits with 2 and writes nothing."""

import numpy as np
import pytest

from refal.cli import main

FILES = {
    "t.csv": "a,b,label\n1.5,2,ham\n-3,40,spam\n0,7,\n",
    "t.svm": "1 1:0.5\n-1 2:0.5\n1 1:2\n",
    "blank.csv": "a,label\n1.5,\n2.5,\n0.5,\n",
    "ours.csv": "a,label,refal_predicted\n1.5,ham,ham\n2.5,spam,spam\n",
    "zeros.csv": "a,label\n1.5,h\0am\n2.5,spam\n",
    "words.csv": "a,label\n" + "".join(f"{i}.5,{i % 2}\n" for i in range(20)) + "0.25,maybe\n",
    "short.csv": "a,label\n1.5,yes\n2.5,yes\n3.5,y\n0.5,no\n",
}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict t.csv --on-features x.npy", "--on-features needs --on"),
        ("predict t.csv --features x.npy --on t.csv", "features of t.csv with --on-features"),
        ("predict - --on -", "cannot both be standard input"),
        ("predict t.csv --on t.svm", "t.svm must have its features in named columns"),
        ("predict t.svm --features x.npy", "leave out --features"),
        ("predict t.csv --features t.csv", "give a .npy file, a .npz file or LIBSVM text"),
        ("predict t.csv --features absent.npy", "cannot read absent.npy"),
        ("predict t.csv --features two.npz", "holds the arrays p, q; name the features X"),
        ("predict t.csv --output absent/out.csv", "there is no directory absent"),
        ("predict t.csv --output out.ods", "give a name that ends in .csv"),
        ("predict t.csv --encoding klingon", "--encoding klingon is unknown"),
        ("predict t.csv --ignore label", "'label' is both --label and --ignore"),
        ("predict t.csv --ignore c", "has no column 'c'; give --ignore one of"),
        ("predict ours.csv --label refal_predicted", "a column that refal writes"),
        ("predict zeros.csv", "holds zero bytes"),
        ("predict words.csv", "is a word among labels that are numbers"),
        ("predict short.csv", "looks like a slip for 'yes'"),
        ("compare blank.csv", "has no labels in column 'label'"),
    ],
)
def test_the_cause_is_named(line, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    np.save("x.npy", np.eye(3))
    np.savez("two.npz", p=np.eye(3), q=np.eye(3))
    before = set(tmp_path.iterdir())
    assert main(line.split()) == 2
    out, err = capsys.readouterr()
    assert message in err
    assert (out, set(tmp_path.iterdir())) == ("", before)
