"""The protocol: requests and replies in strict JSON, and the two kinds of port that exchange them."""

import copy
import itertools
import json
import math
import os
import reprlib
import selectors
import signal
import subprocess
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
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
LONGEST_LINE = 4_000_000  # Bytes of a reply.
STDERR_KEPT = 2000  # Bytes at the end of a port's stderr.
CHUNK = 65536  # Bytes read from a pipe at once.
GRACE = 0.5  # Seconds for a port to exit by itself once its input has ended.


class BadReply(InputError):
    """The port's reply cannot be judged, which is a failure of the port."""


def message(**fields: Any) -> Message:
    """Return the fields as JSON would carry them, with lists for arrays."""
    return dict(json.loads(json.dumps(fields, default=_listed)))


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

    def require(self, holds: object, key: str, wanted: str) -> None:
        """Raise that error unless `holds` is true."""
        if not holds:
            raise self.refuse(key, wanted)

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
        wanted += f" (size at most {LARGEST:g})"
        lengths_agree = all(n in (None, found) for n, found in zip(shape, cells.shape, strict=False))
        self.require(cells.ndim == len(shape) and lengths_agree, key, wanted)
        self.require(set(map(type, cells.flat)) <= {int, float}, key, wanted)
        self.require(max(map(abs, cells.flat), default=0) <= LARGEST, key, wanted)
        return cells.astype(np.float64)

    def number(self, key: str, low: float = -math.inf, high: float = math.inf) -> float:
        """Return a number from `low` to `high`."""
        value = float(self.array(key))
        self.require(low <= value <= high, key, f"from {low:g} to {high:g}")
        return value

    def positive(self, key: str, high: float = math.inf) -> float:
        """Return a number above 0, and at most `high`."""
        value = self.number(key)
        self.require(value > 0, key, "above 0")
        self.require(value <= high, key, f"at most {high:g}")
        return value

    def integer(self, key: str, low: int = 0, high: int = 2**53) -> int:
        """Return a whole number from `low` to `high`. JSON does not tell 3 from 3.0."""
        value = self.number(key, low, high)
        self.require(value.is_integer(), key, "a whole number")
        return int(value)

    def flag(self, key: str) -> bool:
        """Return true or false."""
        self.require(isinstance(self.fields.get(key), bool), key, "true or false")
        return bool(self.fields[key])

    def choice(self, key: str, *choices: str) -> str:
        """Return a string that is one of `choices`."""
        self.require(self.fields.get(key) in choices, key, f"one of {', '.join(choices)}")
        return str(self.fields[key])

    def signs(self, key: str, length: int | None = None) -> Array:
        """Return labels of ±1."""
        values = self.array(key, length)
        self.require((np.abs(values) == 1).all(), key, "labels of 1 or -1")
        return values

    def rows(self, key: str, size: int, length: int | None = None) -> Indices:
        """Return distinct row numbers below `size`."""
        values = self.array(key, length)
        is_valid = len(set(values)) == len(values) and np.isin(values, np.arange(size)).all()
        self.require(is_valid, key, f"distinct row numbers from 0 to {size - 1}")
        return values.astype(np.intp)

    def matrix(self, key: str, columns: int | None = None) -> Array:
        """Return a list of rows that is not empty."""
        X = self.array(key, None, columns)
        self.require(X.size, key, "a table of at least one row and one column")
        return X

    def table(self, key: str, most_rows: int) -> Matrix:
        """Return a list of rows as an array, or a CSR object as a sparse one."""
        X: Matrix = self._csr(key) if isinstance(self.fields.get(key), dict) else self.matrix(key)
        self.require(1 <= X.shape[0] <= most_rows, key, f"a table of 1 to {most_rows:,} rows")
        return X

    def _csr(self, key: str) -> Matrix:
        parts = type(self)(self.fields[key])
        indptr, indices = parts.array("indptr", None), parts.array("indices", None)
        shape = len(indptr) - 1, parts.integer("columns", 1, 2**24)
        try:
            data = parts.array("data", len(indices))
            X = scipy.sparse.csr_array((data, indices.astype(np.intp), indptr.astype(np.intp)), shape=shape)
            X.check_format()
        except ValueError as error:
            raise self.refuse(key, f"a CSR table ({error})") from None
        is_whole = np.array_equal(X.indices, indices) and np.array_equal(X.indptr, indptr)
        wanted = "a CSR table, with whole and rising indices in each row"
        self.require(is_whole and X.has_canonical_format, key, wanted)
        return X

    def gram(self) -> DenseGram:
        """Return "K", a symmetric, positive semidefinite matrix."""
        return DenseGram(check_gram(self.matrix("K"), f'the {self.kind}\'s "K"'))


class ReplyFields(Fields):
    """Reads a reply."""

    kind = "reply"
    error = BadReply


class NoReply(BadReply):
    """The port ran out of time."""


class Functions:
    """A port in this process, which cannot be restarted. The traceback of an exception is its stderr."""

    stderr = ""
    seconds = 0.0
    running = True

    def __init__(self, functions: Mapping[str, Callable[[Message], Any]]) -> None:
        self.functions = functions

    def ask(self, operation: str, request: Message) -> Message:
        self.stderr = ""
        request = copy.deepcopy(request)
        try:
            began = time.perf_counter()
            reply = self.functions[operation](request)
            self.seconds = time.perf_counter() - began
        except Exception as error:
            self.stderr = traceback.format_exc()[-STDERR_KEPT:]
            raise BadReply(f"the port raised {type(error).__name__}") from None
        try:
            return decode(encode(message(**reply)).encode())
        except (TypeError, ValueError):
            raise BadReply(f"the reply must be a dict of finite numbers: {reprlib.repr(reply)}") from None

    def seconds_to_pass(self, request: Message) -> float:
        return 0.0

    def stop(self) -> None:
        """There is nothing to stop."""


class Process:
    """A port in a child process, with limits on the time and size of each reply.

    The command is started when it is first needed, and again after it has broken the protocol.
    """

    _child: Any

    def __init__(self, command: Sequence[str], timeout: float) -> None:
        self.command = list(command)
        self.timeout = timeout
        self.seconds = 0.0  # The time of the last reply.
        self.repeats_hello = True  # False once the port has failed to answer a second hello.
        self.running = False
        self._stderr = b""

    @property
    def stderr(self) -> str:
        """The end of what the port last wrote to its stderr."""
        return self._stderr.decode(errors="replace")

    def start(self) -> list[str]:
        """Start the port, and return the operations that it says it has."""
        if os.name != "posix":
            raise InputError("running a port needs a POSIX system; call refal.oracle.check, or use WSL")
        self._unread = self._stderr = b""
        self._ids = itertools.count()
        pipes: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        try:
            self._child = subprocess.Popen(self.command, bufsize=0, start_new_session=True, **pipes)
        except OSError as error:
            raise InputError(f"cannot start {self.command[0]}: {error.strerror}") from None
        self.running = True
        for stream in (self._child.stdin, self._child.stdout, self._child.stderr):
            os.set_blocking(stream.fileno(), False)
        reply = self.ask("hello", {"version": VERSION})
        names: Any = reply.get("operations")
        is_valid = isinstance(names, list) and all(isinstance(name, str) for name in names)
        ReplyFields(reply).require(is_valid, "operations", "a list of names")
        return list(names)

    def ask(self, operation: str, request: Message) -> Message:
        """Return the port's reply, or stop the port and raise `BadReply`."""
        if not self.running:
            self.start()
        number = next(self._ids)
        envelope = {"id": number, "op": operation}
        line = f"{encode(envelope | request | envelope)}\n".encode()
        try:
            began = time.perf_counter()
            line = self._exchange(memoryview(line))
            self.seconds = time.perf_counter() - began
            reply = decode(line)
            ReplyFields(reply).require(reply.get("id") == number, "id", f"{number}, as in the request")
        except InputError as error:
            self.stop()
            if isinstance(error, BadReply):
                raise
            raise BadReply(f"stdout is for replies alone, and this line is {error}") from None
        return reply

    def seconds_to_pass(self, request: Message) -> float:
        """Return the time that the port takes to read a request and do nothing, by sending it in a hello."""
        if self.repeats_hello:
            with suppress(BadReply):
                self.ask("hello", request | {"version": VERSION})
                return self.seconds
        self.repeats_hello = False
        return 0.0

    def _exchange(self, unsent: memoryview) -> bytes:
        """Write and read by turns, so that no full pipe can stall either side."""
        child = self._child
        deadline = time.monotonic() + self.timeout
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
                    advice = "end each with a newline, and flush stdout"
                    raise NoReply(f"no reply in {self.timeout:g} s: {advice}")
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
        if not self.running:
            return
        child = self._child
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
            self.running = False
