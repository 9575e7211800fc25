"""`refal serve`: refal itself as a port."""

import argparse
import sys

import numpy as np

from ..errors import InputError, RefalError
from ..oracle import OPERATIONS
from ..oracle.protocol import VERSION, Fields, Message, decode, encode

LONGEST_REQUEST = 64_000_000  # Bytes: a Gram matrix of about 1700 rows.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = 'examples:\n  refal check -- refal serve\n  echo \'{"id":0,"op":"hello"}\' | refal serve'


def run(args: argparse.Namespace) -> int:
    while line := sys.stdin.buffer.readline(LONGEST_REQUEST + 1):
        rest = line
        while len(rest) > LONGEST_REQUEST and not rest.endswith(b"\n"):
            rest = sys.stdin.buffer.readline(LONGEST_REQUEST + 1)
        print(respond(line), flush=True)
    return 0


def respond(line: bytes) -> str:
    """Return the reply to one line, which is an error line if the request cannot be answered."""
    envelope: Message = {"id": None}
    try:
        if len(line) > LONGEST_REQUEST:
            raise InputError(f"the request is longer than {LONGEST_REQUEST:,} bytes")
        request = decode(line)
        if "id" in request:
            envelope["id"] = Fields(request).integer("id")
        name = Fields(request).choice("op", "hello", *OPERATIONS)
        if name == "hello":
            return encode(envelope | {"version": VERSION, "operations": list(OPERATIONS)})
        with np.errstate(all="ignore"):  # What overflows is refused, by its certificate or by `encode`.
            return encode(envelope | OPERATIONS[name].answer(request))
    except (RefalError, ValueError, ArithmeticError, MemoryError) as error:
        return encode(envelope | {"error": str(error) or type(error).__name__})
