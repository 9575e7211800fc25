import errno
import os

import pytest

from refal._base.writes import atomic_write


def failing(error):
    def fail(*_):
        raise error

    return fail


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt()])
def test_a_failure_leaves_nothing(tmp_path, monkeypatch, error):
    monkeypatch.setattr(os, "fsync", failing(error))
    with pytest.raises(type(error)):
        atomic_write(tmp_path / "new", b"data")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("has_links", [True, False])
def test_a_file_is_replaced_only_on_request(tmp_path, monkeypatch, has_links):
    if not has_links:
        monkeypatch.setattr(os, "link", failing(PermissionError()))
    atomic_write(path := tmp_path / "file", b"first")
    with pytest.raises(FileExistsError):
        atomic_write(path, b"second")
    assert path.read_bytes() == b"first"
    atomic_write(path, b"third", replace=True)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"third", [path])
