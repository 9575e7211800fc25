"""`refal suggest` says what its column `score` is."""

import pytest

from refal.cli import main
from refal.strategies import NAMES, Rule, strategy
from tests.cli.label.tables import save


def test_every_named_strategy_describes_its_score():
    rules = [strategy(name).rule for name in NAMES] + [strategy("find", target=1).rule]
    assert Rule.score_meaning not in {rule.score_meaning for rule in rules}


@pytest.mark.parametrize(
    ("labels", "options", "words"),
    [
        (["a", "b"], [], "variance"),
        (["a", "b"], ["--find", "a"], "like the target"),
        (["a", "b"], ["--strategy", "uncertain"], "margin"),
        (["a"], ["--strategy", "uncertain"], "random number"),
    ],
)
def test_one_line_of_standard_error_explains_the_score(tmp_path, capsys, labels, options, words):
    save(tmp_path / "t.csv", 20, labels)
    assert main(["suggest", str(tmp_path / "t.csv"), *options]) == 0
    out, err = capsys.readouterr()
    (line,) = [line for line in err.splitlines() if line.startswith("Score: ")]
    assert words in line
    assert "Score" not in out
