"""The benchmark's verdicts and pages, on suites that take no time."""

import pytest

for peer in ("sklearn", "skactiveml", "pandas", "threadpoolctl"):
    pytest.importorskip(peer)

from validation import benchmark  # noqa: E402
from validation.__main__ import main  # noqa: E402
from validation.benchmark import record, report  # noqa: E402
from validation.benchmark.measure import Case, Limit, Measurement, Suite, Timing, measure  # noqa: E402


def timed(name, ours, peer, limits=()):
    return Measurement(name, 1, Timing(ours, 0, 1), Timing(peer, 0, 1), list(limits), "")


def test_the_mean_a_slow_case_and_a_limit_can_each_be_missed():
    suite = Suite("fits", "Fits", "a peer", list, 1.6, exempt_seconds=0.01)
    cases = [
        timed("brief", 0.004, 0.002),
        timed("slow", 2, 1),
        timed("big", 1, 4, [Limit("size", 11, 10, " MB")]),
    ]
    assert report.misses(suite, cases) == [
        "the mean should reach 1.6x, but is 1.00x",
        "slow should reach 1x, but has 0.50x",
        "big has size 11.0 MB, over 10 MB",
    ]


def test_growth_of_memory_is_the_ratio_of_the_peaks():
    case = Case("bytes", lambda: bytearray(2 * 10**6), lambda: bytearray(10**5))
    assert measure(case, is_growth=True).limits[-1].value == pytest.approx(20, rel=0.05)


def test_a_crash_or_a_partial_run_leaves_the_other_rows(tmp_path, monkeypatch, capsys):
    def cases(seed):
        return [Case("nothing", list, list, limits=lambda *_: [Limit("size", seed, 10, " MB")])]

    suites = [
        Suite("first", "First", "a peer", cases),
        Suite("broken", "Broken", "a peer", lambda seed: 1 / 0),
        Suite("absent", "Absent", "a peer", cases, lacks="its peer"),
        Suite("last", "Last", "a peer", cases),
    ]
    monkeypatch.setattr(benchmark, "all_suites", lambda *_: {suite.name: suite for suite in suites})
    monkeypatch.setattr(benchmark, "ROOT", tmp_path)
    for page in (report.SUMMARY, report.CASES):
        (tmp_path / page).parent.mkdir(parents=True)

    assert main(["benchmark", "--seed", "5", "--write"]) == 1
    assert "absent: skipped, since it needs its peer" in capsys.readouterr().out
    first = record.read(tmp_path / record.FILE)["first"]
    assert main(["benchmark", "--seed", "20", "--only", "last", "--write"]) == 0
    assert record.read(tmp_path / record.FILE)["first"] == first
    page = (tmp_path / report.SUMMARY).read_text(encoding="utf-8")
    assert "| Broken | a peer | not run |" in page
    assert "- `last`: nothing has size 20.0 MB, over 10 MB." in page
    runs = [line for line in page.splitlines() if line.startswith("- `--seed")]
    assert [(line.split("`")[1], line.split("`")[3]) for line in runs] == [
        ("--seed 5", "first"),
        ("--seed 20", "last"),
    ]
