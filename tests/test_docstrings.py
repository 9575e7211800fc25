"""`help()` is a manual: its examples run, and each public name has one, with every parameter described."""

import doctest
import inspect
import pkgutil
import re
from importlib import import_module
from typing import Protocol

import pytest

import refal
from tests.pages import ROOT

PUBLIC = [
    "refal",
    "refal.experiment",
    "refal.fisher",
    "refal.iwal",
    "refal.oracle",
    "refal.significance",
    "refal.strategies",
]
ENTRY_POINTS = [
    "refal.alhs.query",
    "refal.alhs.run",
    "refal.bmal.query",
    "refal.bmal.run",
    "refal.smo.solve",
    "refal.hintsvm.svm",
    "refal.hintsvm.hintsvm",
    "refal.tsvm.tsvm",
    "refal.tsvm.hinttsvm",
    "refal.klr.klr",
]
# Their file is vendored, and kept short. `help(refal.strategies)` has their parameters and example.
CHECKS = ["refal.strategies.check_choice", "refal.strategies.check_count", "refal.strategies.check_number"]
MODULES = ["refal", *(module.name for module in pkgutil.walk_packages(refal.__path__, "refal."))]
EXAMPLES = [
    test
    for name in MODULES
    if not name.endswith("__main__")
    for test in doctest.DocTestFinder().find(import_module(name))
    if test.examples
]


def public_names(module):
    """Its `__all__`, or else what it defines."""
    own = [name for name, value in vars(module).items() if inspect.getmodule(value) is module]
    return getattr(module, "__all__", [name for name in own if not name.startswith("_")])


MANUAL = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
NAMES = [  # Only those that the manual shows need numpydoc and an example.
    name
    for name in ENTRY_POINTS + [f"{m}.{name}" for m in PUBLIC for name in public_names(import_module(m))]
    if callable(pkgutil.resolve_name(name))
    and name not in CHECKS
    and re.search(rf"\b{name.rpartition('.')[2]}\b", MANUAL)
]


def undescribed(function):
    """Return the parameters that head no entry of a Parameters or Attributes section."""
    section = r"^(?:Parameters|Attributes)\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)"
    entries = "".join(re.findall(section, inspect.getdoc(function) or "", re.MULTILINE | re.DOTALL))
    heads = re.findall(r"^([\w*][\w*, ]*?)(?: :.*)?$", entries, re.MULTILINE)
    described = {name.strip(" *") for head in heads for name in head.split(",")}
    return [name for name in inspect.signature(function).parameters if name not in {"self", *described}]


def is_exception(value):
    return inspect.isclass(value) and issubclass(value, Exception)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example_prints_what_it_shows(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))  # For an example that starts refal in another process.
    report = []
    assert not doctest.DocTestRunner(verbose=False).run(example, out=report.append).failed, "".join(report)


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_has_an_example_and_describes_its_parameters(name):
    value = pkgutil.resolve_name(name)
    assert value.__doc__
    if not is_exception(value):  # Their base has one example for all.
        assert value.__doc__ in [example.docstring for example in EXAMPLES], "it has no example"
        if Protocol not in getattr(value, "__bases__", ()):  # A protocol has no constructor.
            assert undescribed(value) == []


@pytest.mark.parametrize("name", [name for name in NAMES if inspect.isclass(pkgutil.resolve_name(name))])
def test_the_methods_of_a_public_class_describe_their_parameters(name):
    """Helpers that the manual never shows need no numpydoc."""
    documented = set(re.findall(r"[.`](\w+)[(`]", MANUAL))
    faults = {}
    for title, member in inspect.getmembers(pkgutil.resolve_name(name)):
        is_method = inspect.isfunction(member) or inspect.ismethod(member)
        if title.startswith("_") or not (is_method or isinstance(member, property)):
            continue
        if not inspect.getdoc(member):
            faults[title] = "no docstring"
        elif is_method and title in documented and undescribed(member):
            faults[title] = undescribed(member)
    assert faults == {}


@pytest.mark.parametrize("name", CHECKS)
def test_the_checks_of_a_setting_are_shown_with_the_strategies(name):
    check, text = pkgutil.resolve_name(name), refal.strategies.__doc__
    assert re.search(rf">>> .*{check.__name__}\(", text)
    assert all(f"`{p}`" in text or f"{p}=" in text for p in inspect.signature(check).parameters)


def test_a_parameter_that_is_only_mentioned_is_not_described():
    def function(a, b, c, d, **rest):
        """Use c.

        Parameters
        ----------
        a, b : int
            c : not an entry.
        **rest
            Passed on.

        Returns
        -------
        d : int
        """

    assert undescribed(function) == ["c", "d"]
