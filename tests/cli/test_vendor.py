"""What `refal vendor` writes and refuses. tests/test_vendoring.py runs the copies."""

from hashlib import sha256
from pathlib import Path

import pytest

import refal
from refal.cli import main, vendor

PACKAGE = Path(refal.__file__).parent


def listing(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("method", [*vendor.METHODS, "all"])
def test_the_files_are_unchanged_and_their_origin_is_recorded(method, tmp_path):
    copy = tmp_path / "new/parent/lifted"
    assert main(["vendor", method, str(copy)]) == 0
    record = (copy / "__main__.py").read_text(encoding="utf-8")
    assert f"refal {refal.__version__}" in record
    assert "LICENSE" in listing(copy)
    for path in listing(copy):
        if not path.endswith("__.py"):
            assert (copy / path).read_bytes() == (PACKAGE / path).read_bytes()
    for module in vendor.METHODS.get(method, ["__init__", "cli/vendor"]):
        digest = sha256((PACKAGE / f"{module}.py").read_bytes().replace(b"\r\n", b"\n")).hexdigest()
        assert f'"{module}.py": "{digest}"' in record
    assert list(copy.parent.iterdir()) == [copy]


def test_all_is_every_file_but_the_bytecode(tmp_path):
    assert main(["vendor", "all", str(tmp_path / "active")]) == 0
    assert listing(tmp_path / "active") == [path for path in listing(PACKAGE) if "__pycache__" not in path]


def test_an_empty_working_folder_is_filled(tmp_path, monkeypatch):
    (tmp_path / "lifted").mkdir()
    monkeypatch.chdir(tmp_path / "lifted")
    assert main(["vendor", "klr", "."]) == 0
    assert Path("klr.py").exists()


@pytest.mark.parametrize("name", ["my-svm", "2nd", "lifted.py", "class", "random", "numpy"])
def test_a_name_that_cannot_be_imported_is_refused(name, tmp_path, capsys):
    assert main(["vendor", "klr", str(tmp_path / name)]) == 2
    assert repr(name) in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_inside_a_package_no_name_clashes(tmp_path):
    (tmp_path / "__init__.py").touch()
    assert main(["vendor", "fisher", str(tmp_path / "select")]) == 0


@pytest.mark.parametrize("mine", ["lifted", "lifted/.notes"])
def test_nothing_is_overwritten(mine, tmp_path, capsys):
    (tmp_path / mine).parent.mkdir(exist_ok=True)
    (tmp_path / mine).write_text("mine")
    assert main(["vendor", "klr", str(tmp_path / "lifted")]) == 2
    assert "exists" in capsys.readouterr().err
    assert listing(tmp_path) == [mine]
    assert (tmp_path / mine).read_text() == "mine"


def test_a_full_disk_leaves_nothing(tmp_path, monkeypatch, capsys):
    write_bytes = Path.write_bytes

    def filling(path, content):
        if path.name == "klr.py":
            raise OSError("No space left on device")
        return write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", filling)
    assert main(["vendor", "klr", str(tmp_path / "lifted")]) == 1
    assert "No space" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_missing_source_file_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(vendor.METHODS, "klr", ["absent"])
    assert main(["vendor", "klr", str(tmp_path / "lifted")]) == 2
    assert "absent.py" in capsys.readouterr().err
