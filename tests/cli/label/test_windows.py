"""Keys on Windows, from a stand-in for its C runtime."""

import runpy
import sys
from collections import deque
from types import SimpleNamespace

import pytest

from refal.cli.label import console


class Runtime:
    """A key of two halves leaves the queue whole, and its second half waits where `kbhit` does not look."""

    def __init__(self, keys):
        self.queue, self.waiting = deque(keys), ""

    def kbhit(self):
        return bool(self.queue)

    def getwch(self):
        key = self.waiting or self.queue.popleft()
        self.waiting = key[1:]
        return key[0]


@pytest.mark.parametrize(
    ("pressed", "expected"),
    [
        (["\xe0P"], ["down"]),
        (["\xe0P", "\xe0H", "1", "\xe0Q", "\xe0I", "P"], ["down", "up", "1", "page down", "page up", "P"]),
        (["\0P", "\0;", "\xe0K", "\xe0S", "\xe0s", "\xe0\x86", "2"], ["down", "2"]),
        (["l", "à", " ", "à", "\r"], ["l", "à", " ", "à", "enter"]),
    ],
)
def test_no_half_of_a_key_is_taken_for_a_letter(monkeypatch, pressed, expected):
    runtime = Runtime(pressed)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(sys, "stdin", SimpleNamespace(encoding="utf-8"))
        patch.setitem(sys.modules, "msvcrt", runtime)
        windows = runpy.run_path(console.__file__)["Console"](sys.stdout)
        keys = [windows.key(0) for _ in range(20)]
    assert (list(filter(None, keys)), runtime.waiting) == (expected, "")
