"""The file that holds a learner: versioned JSON with its labels and settings, and a fingerprint of X."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import strategies
from .._base.writes import atomic_write
from .._numerics.arrays import stored_width, tiles
from ..errors import InputError
from ..strategies import Strategy
from ..tables.dataframes import encode_again, encode_longer, keep, row_count, rows_of
from ..tables.encoder import Encoded
from .model_format import BOOL, ENCODER, FLOAT, STR, DictOf, ListOf, Nullable, Scalar, Store

FORMAT = "refal learner"
VERSION = 2  # Version 1 has no units, spellings or levels among numbers, and is read too.
FUNCTION = "a function"  # Stands for a callable kernel, which JSON cannot hold.
COLUMN_SETTINGS = DictOf({"roles": DictOf(ListOf(STR)), "decimal": Nullable(STR), "label": Nullable(STR)})
MEMORIES = {  # What a named strategy keeps in `memory` and `pending`.
    "dual": DictOf({"error": FLOAT, "switched": BOOL}),
    "iwal": DictOf({"asked": DictOf(ListOf(Scalar(float, int), "2"))}),
}


def fingerprint(table: Encoded) -> dict[str, Any]:
    """Return X's shape and a hash of its values, the same whatever container or number type holds them.

    Of text, only which terms occur is hashed, since logarithms differ between machines in the last digit.
    """
    X = table.X
    plain = table.text.words.start if table.text else X.shape[1]
    positions, values = hashlib.sha256(), hashlib.sha256()
    for tile in tiles(X.shape[0], stored_width(X)):
        part = X[tile]
        rows, columns = part.nonzero()
        entries = part[rows, columns] if isinstance(part, np.ndarray) else part.data[part.data != 0]
        positions.update(((rows.astype("<i8") + tile.start) * X.shape[1] + columns).astype("<i8").tobytes())
        values.update(entries[columns < plain].astype("<f8").tobytes())
    digest = hashlib.sha256(positions.digest() + values.digest()).hexdigest()
    return {"rows": int(X.shape[0]), "columns": int(X.shape[1]), "sha256": digest}


def write(path: str | os.PathLike[str], state: dict[str, Any]) -> None:
    """Replace the file in one step, so that a failure leaves the old one whole."""
    text = json.dumps({"format": FORMAT, "version": VERSION, **state}, allow_nan=False, default=_json_default)
    try:
        atomic_write(Path(path), f"{text}\n".encode(), replace=True)
    except OSError as error:
        raise OSError(error.errno, f"Cannot save the learner: {error.strerror}", str(path)) from None


def _as_json(value: Any) -> Any:
    return json.loads(json.dumps(value, default=_json_default))


def _json_default(value: Any) -> Any:
    if callable(value):
        return FUNCTION
    return value.item() if isinstance(value, np.generic) else float(value)


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the state in a file that `write` made."""
    try:
        state = json.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a saved learner ({error}). Give a file that `save` wrote.") from None
    if not isinstance(state, dict) or state.get("format") != FORMAT:
        raise InputError(f"{path} is JSON, but not a saved learner. Give a file that `save` wrote.")
    if (version := state.get("version")) not in (1, VERSION):
        raise InputError(f"{path} has format version {version!r}, not 1 or {VERSION}. Upgrade refal.")
    return state


def check_types(state: dict[str, Any]) -> None:
    """Raise a `ValueError` for a wrong type in the parts that loading only passes on."""
    COLUMN_SETTINGS.read(state.get("column_settings", {}), "column_settings", Store())
    if schema := MEMORIES.get(state["strategy"].get("name")):
        for key in ("memory", "pending"):
            schema.read(state[key], key, Store())


def table_state(table: Encoded) -> dict[str, Any]:
    """Return X's fingerprint and how its columns were read, for `restore_table`."""
    columns = None
    if table.encoder and table.header:  # The same table gives the vocabulary again.
        columns = ENCODER.write(replace(table.encoder, vocabulary=None), "columns", Store())
    return {"X": fingerprint(table), "columns": columns, "column_settings": table.settings}


def restore_table(X: Any, state: dict[str, Any]) -> Encoded:
    """Encode X if it begins with the table that was saved: the labels belong to its rows by position."""
    saved = state["X"]
    settings = dict(state.get("column_settings", {}))
    is_longer = (hasattr(X, "__len__") or hasattr(X, "tocsr")) and row_count(X) > saved["rows"]
    head = rows_of(X, slice(saved["rows"])) if is_longer else X
    table = encode_again(head, Nullable(ENCODER).read(state.get("columns"), "columns", Store()))
    if is_longer and state["strategy"]["settings"].get("kernel") == "precomputed":
        table = Encoded(table.X[:, : saved["rows"]])
    given = fingerprint(table)
    if given != saved and not table.header:  # Older files counted dates and durations in their own unit.
        with suppress(TypeError, ValueError):
            given = fingerprint(Encoded(np.asarray(head).astype(np.float64)))
    if given != saved:
        rows = row_count(X) if is_longer else given["rows"]
        difference = f"it is {rows}×{given['columns']}, not {saved['rows']}×{saved['columns']}"
        if (given["rows"], given["columns"]) == (saved["rows"], saved["columns"]):
            difference = "its values differ" + f" in the first {saved['rows']} rows" * is_longer
        raise InputError(
            f"X is not the table that this learner was saved with: {difference}. "
            "Give the same rows and columns, in the same order, and any new rows after them."
        )
    if is_longer:
        return encode_longer(X, dict(state["labels"]), settings)
    return table if table is X else keep(table, X, settings)


def strategy_state(chosen: Strategy) -> dict[str, Any]:
    """Return the strategy's name and settings, for `restore_strategy`."""
    if not strategies.can_rebuild(chosen):
        scalars = {name: v for name, v in chosen.settings.items() if type(v) in (str, int, float, bool)}
        return {"own": chosen.name, "settings": scalars}
    model = {"model": chosen.model} if "model" in chosen.settings else {}
    return {"name": chosen.name, "settings": chosen.settings | model}


def unsaved_parts(chosen: Strategy) -> dict[str, Any]:
    """Return the arguments that `restore_strategy` needs beside `strategy_state`."""
    if not strategies.can_rebuild(chosen):
        return {"strategy": chosen}
    kernel = chosen.settings.get("kernel")
    return {"kernel": kernel if callable(kernel) else None, "model": chosen.settings.get("model")}


def restore_strategy(
    saved: dict[str, Any], path: object, kernel: Any = None, model: Any = None, strategy: Any = None
) -> Strategy:
    """Rebuild the strategy, given again what a file cannot hold: a kernel, a classifier, or all of it."""
    settings = dict(saved["settings"])
    if strategy is not None and (kernel is not None or model is not None):
        raise InputError("strategy= holds its own kernel and model. Leave kernel= and model= out.")
    if "own" in saved or strategy is not None:
        if not isinstance(strategy, Strategy) or _as_json(strategy_state(strategy)) != _as_json(saved):
            remedy = "Give that Strategy again, as strategy=" if "own" in saved else "Leave strategy= out"
            name = saved.get("own", saved.get("name"))
            raise InputError(f"The strategy in {path} is {name!r}, with the settings {settings}. {remedy}.")
        return strategy
    if (settings.get("kernel") == FUNCTION) != callable(kernel):
        remedy = "Leave kernel= out" if kernel else "Give that function again, as kernel="
        raise InputError(f"The kernel in {path} is {settings.get('kernel', 'fixed')}. {remedy}.")
    if ("model" in settings) == (model is None):
        remedy = "Give that classifier again, as model=" if model is None else "Leave model= out"
        raise InputError(f"The model in {path} is {settings.get('model', 'fixed')}. {remedy}.")
    settings |= {name: value for name, value in (("kernel", kernel), ("model", model)) if value is not None}
    return strategies.strategy(saved["name"], **settings)


def upgraded_pickle(state: dict[str, Any]) -> dict[str, Any]:
    """Return the state of a pickle of release 0.2.0, which held the table and the strategy as objects."""
    table = state["table"]
    attributes = dict(state["attributes"])
    chosen = attributes.pop("strategy")
    X = table.X if table.given is None else table.given
    if table.X is None:
        table = replace(table, X=encode_again(X, table.encoder if table.header else None).X)
    saved = state | table_state(table) | {"strategy": strategy_state(chosen)}
    return state | {"X": X, "saved": saved, "unsaved": unsaved_parts(chosen), "attributes": attributes}
