"""A port as a child process, held to a time and a size for each reply."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ..errors import InputError
from .messages import VERSION, BadReply, Message, ReplyFields, decode, encode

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
