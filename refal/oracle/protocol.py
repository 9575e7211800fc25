"""Requests and replies: strict JSON, read field by field."""

import json
import math
import os
import reprlib
import selectors
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import scipy

from .._numerics.arrays import Array, Indices, Matrix
from ..errors import InputError
from ..inputs import LARGEST
from ..kernel_settings import check_gram
from ..kernels.gram import DenseGram

Message: TypeAlias = dict[str, Any]

VERSION = 1  # Of the protocol and of the stored format.


class BadReply(InputError):
    """The port's reply cannot be judged, which is a failure of the port."""


def message(**fields: Any) -> Message:
    """Return the fields as JSON would carry them, with lists for arrays."""
    plain: Message = json.loads(json.dumps(fields, default=_listed))
    return plain


def _listed(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"{reprlib.repr(value)} is not a number or an array")
    return value.tolist()


def encode(value: Any) -> str:
    """Return one line of strict JSON, without its newline."""
    return json.dumps(value, allow_nan=False, separators=(",", ":"))


def decode(line: bytes) -> Message:
    """Return the object in a text of strict JSON."""
    try:
        value = json.loads(line, parse_constant=_finite, parse_float=_finite)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not strict JSON ({error}): {line[:80].decode(errors='replace')!r}") from None
    if not isinstance(value, dict):
        raise InputError(f"not a JSON object: {reprlib.repr(value)}")
    return value


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(f"{text[:30]} is not a finite number")
    return value


class Fields:
    """Reads a request. Each error names the field, and what it should have held."""

    kind = "request"
    error: type[InputError] = InputError

    def __init__(self, fields: Message) -> None:
        self.fields = fields

    def refuse(self, key: str, wanted: str) -> InputError:
        """Return the error to raise for a field that is not what is `wanted`."""
        found = reprlib.repr(self.fields[key]) if key in self.fields else "missing"
        return self.error(f'the {self.kind}\'s "{key}" must be {wanted}, but is {found}')

    def array(self, key: str, *shape: int | None) -> Array:
        """Return nested lists of finite numbers. None in `shape` stands for any length."""
        lengths = " by ".join("any" if length is None else str(length) for length in shape)
        wanted = f"an array of finite numbers, of length {lengths}" if shape else "a finite number"
        try:
            cells = np.array(self.fields.get(key), dtype=object)
        except ValueError:
            raise self.refuse(key, wanted) from None
        if cells.shape == (0,) and len(shape) == 2:  # [] has no way to show its width.
            cells = cells.reshape(0, shape[1] or 0)
        if (
            cells.ndim != len(shape)
            or any(length not in (None, found) for length, found in zip(shape, cells.shape, strict=True))
            or not set(map(type, cells.flat)) <= {int, float}
            or max(map(abs, cells.flat), default=0) > LARGEST
        ):
            raise self.refuse(key, f"{wanted} (size at most {LARGEST:g})")
        return cells.astype(np.float64)

    def number(self, key: str, low: float = -math.inf, high: float = math.inf) -> float:
        """Return a number from `low` to `high`."""
        value = float(self.array(key))
        if not low <= value <= high:
            raise self.refuse(key, f"from {low:g} to {high:g}")
        return value

    def positive(self, key: str) -> float:
        """Return a number above 0."""
        value = self.number(key)
        if value <= 0:
            raise self.refuse(key, "above 0")
        return value

    def integer(self, key: str, low: int = 0, high: int = 2**53) -> int:
        """Return a whole number from `low` to `high`. JSON does not tell 3 from 3.0."""
        value = self.number(key, low, high)
        if not value.is_integer():
            raise self.refuse(key, "a whole number")
        return int(value)

    def flag(self, key: str) -> bool:
        """Return true or false."""
        if not isinstance(self.fields.get(key), bool):
            raise self.refuse(key, "true or false")
        return bool(self.fields[key])

    def choice(self, key: str, *choices: str) -> str:
        """Return one of some words."""
        if self.fields.get(key) not in choices:
            raise self.refuse(key, f"one of {', '.join(choices)}")
        return str(self.fields[key])

    def signs(self, key: str, length: int | None = None) -> Array:
        """Return labels of ±1."""
        values = self.array(key, length)
        if (np.abs(values) != 1).any():
            raise self.refuse(key, "labels of 1 or -1")
        return values

    def rows(self, key: str, size: int, length: int | None = None) -> Indices:
        """Return distinct row numbers below `size`."""
        values = self.array(key, length)
        if len(set(values)) < len(values) or not np.isin(values, np.arange(size)).all():
            raise self.refuse(key, f"distinct row numbers from 0 to {size - 1}")
        return values.astype(np.intp)

    def table(self, key: str, most_rows: int) -> Matrix:
        """Return a list of rows as an array, or a CSR object as a sparse one."""
        wanted = f"a table of 1 to {most_rows:,} rows and at least one column"
        if not isinstance(self.fields.get(key), dict):
            X: Matrix = self.array(key, None, None)
        else:
            parts = type(self)(self.fields[key])
            indptr, indices, columns = (
                parts.array("indptr", None),
                parts.array("indices", None),
                parts.integer("columns", 1, 2**24),
            )
            try:
                X = scipy.sparse.csr_array(
                    (parts.array("data", len(indices)), indices.astype(np.intp), indptr.astype(np.intp)),
                    shape=(len(indptr) - 1, columns),
                )
                X.check_format()
            except ValueError as error:
                raise self.refuse(key, f"a CSR table ({error})") from None
            if not (
                X.has_canonical_format
                and np.array_equal(X.indices, indices)
                and np.array_equal(X.indptr, indptr)
            ):
                raise self.refuse(key, "a CSR table, with whole and rising indices in each row")
        if not (1 <= X.shape[0] <= most_rows and X.shape[1]):
            raise self.refuse(key, wanted)
        return X

    def gram(self, key: str = "K") -> DenseGram:
        """Return a symmetric, positive semidefinite matrix."""
        K = self.array(key, None, None)
        if not K.size:
            raise self.refuse(key, "a square matrix of one row or more")
        return DenseGram(check_gram(K, f'the {self.kind}\'s "{key}"'))


class ReplyFields(Fields):
    """Reads a reply."""

    kind = "reply"
    error = BadReply


LONGEST_LINE, STDERR_KEPT, CHUNK = 4_000_000, 2000, 65536
GRACE = 0.5  # Seconds for a port to exit by itself once its input has ended.


class NoReply(BadReply):
    """The port ran out of time."""


class Process:
    """Starts the command when it is first needed, and again after it has broken the protocol."""

    def __init__(self, command: Sequence[str], timeout: float) -> None:
        self.command, self.timeout = list(command), timeout
        self._child: Any = None
        self._unread, self._stderr, self._requests = b"", b"", 0
        self.seconds, self.greets_again = 0.0, True  # The last reply's time, and whether a second hello works

    @property
    def running(self) -> bool:
        return self._child is not None

    @property
    def stderr(self) -> str:
        """The end of what the port last wrote to its stderr."""
        return self._stderr.decode(errors="replace")

    def start(self) -> list[str]:
        """Start the port, and return the operations that it says it has."""
        if os.name != "posix":
            raise InputError("running a port needs a POSIX system; call refal.oracle.check, or use WSL")
        self._unread, self._stderr, self._requests = b"", b"", 0
        pipe = subprocess.PIPE
        try:
            self._child = subprocess.Popen(
                self.command, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except OSError as error:
            raise InputError(f"cannot start {self.command[0]}: {error.strerror}") from None
        for stream in (self._child.stdin, self._child.stdout, self._child.stderr):
            os.set_blocking(stream.fileno(), False)
        reply = self.ask("hello", {"version": VERSION})
        names = reply.get("operations")
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise ReplyFields(reply).refuse("operations", "a list of names")
        return names

    def ask(self, operation: str, request: Message) -> Message:
        """Return the port's reply, or stop the port and raise `BadReply`."""
        if self._child is None:
            self.start()
        envelope = {"id": self._requests, "op": operation}
        self._requests += 1
        line = f"{encode(envelope | request | envelope)}\n".encode()
        try:
            began = time.perf_counter()
            line = self._exchange(memoryview(line))
            self.seconds = time.perf_counter() - began
            reply = decode(line)
            if reply.get("id") != envelope["id"]:
                raise ReplyFields(reply).refuse("id", f"{envelope['id']}, as in the request")
        except InputError as error:
            self.stop()
            if isinstance(error, BadReply):
                raise
            raise BadReply(f"stdout is for replies alone, and this line is {error}") from None
        return reply

    def seconds_to_pass(self, request: Message) -> float | None:
        """Return the time that the port takes to read a request and do nothing, by sending it in a hello."""
        if self.greets_again:
            with suppress(BadReply):
                self.ask("hello", request | {"version": VERSION})
                return self.seconds
        self.greets_again = False
        return None

    def _exchange(self, unsent: memoryview) -> bytes:
        """Write and read by turns, so that no full pipe can stall either side."""
        child, deadline = self._child, time.monotonic() + self.timeout
        with selectors.DefaultSelector() as selector:
            selector.register(child.stdin, selectors.EVENT_WRITE)
            selector.register(child.stdout, selectors.EVENT_READ)
            selector.register(child.stderr, selectors.EVENT_READ)
            while True:
                line, complete, rest = self._unread.partition(b"\n")
                if len(line) > LONGEST_LINE:
                    raise BadReply(f"the port wrote a line of more than {LONGEST_LINE:,} bytes")
                if complete:
                    self._unread = rest
                    self._read_stderr()
                    return line
                if time.monotonic() > deadline:
                    raise NoReply(
                        f"no reply in {self.timeout:g} s: end each with a newline, and flush stdout"
                    )
                status = child.poll()  # Its own children may keep the pipes open after it has gone.
                ready = [key.fileobj for key, _ in selector.select(0.02)]
                if status is not None and child.stdout not in ready:
                    how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
                    raise BadReply(f"the port {how} before it replied")
                if child.stdin in ready:
                    try:
                        unsent = unsent[child.stdin.write(unsent) or 0 :]
                    except BrokenPipeError:
                        unsent = unsent[:0]
                    if not unsent:
                        selector.unregister(child.stdin)
                if child.stderr in ready and not self._read_stderr():
                    selector.unregister(child.stderr)
                if child.stdout in ready:
                    chunk = child.stdout.read(CHUNK)
                    self._unread += chunk or b""
                    if chunk == b"":
                        selector.unregister(child.stdout)

    def _read_stderr(self) -> bool:
        """Keep the end of stderr, and return whether it is still open."""
        chunk = self._child.stderr.read(CHUNK)
        self._stderr = (self._stderr + (chunk or b""))[-STDERR_KEPT:]
        return bool(chunk != b"")

    def stop(self) -> None:
        """End the port and every process in its group."""
        child = self._child
        if child is None:
            return
        try:
            child.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                child.wait(GRACE)
        finally:
            with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies.
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
            self._read_stderr()
            child.stdout.close()
            child.stderr.close()
            self._child = None
