"""A fitted model without its pool: what `ActiveLearner.export` writes, and `load_model` gives back."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from .._base.messages import setting
from .._numerics.arrays import Array
from ..errors import InputError
from ..labels import Label, sorted_classes, winners
from ..multiclass import row_parts
from ..strategies import DEFAULT, Pool, Strategy
from ..strategies.default.predictor import Predictor, probabilities
from ..tables.columns import TEXT
from ..tables.dataframes import encode_like
from ..tables.encoder import Encoded, Encoder
from . import archive
from .confusion import Predictions
from .familiar import STAND_INS, Familiar, Unfamiliar, class_shares
from .model_format import MODEL_KEYS, Reading, Record, Store

ROOT = "model"  # The array that holds the JSON, and the start of every other array's name.


@dataclass(frozen=True)
class ModelState:
    """The content of a model's file. `model_format.py` has its keys."""

    strategy: str
    classes: tuple[Label, ...]
    predictor: Predictor
    width: int  # Of the features.
    encoder: Encoder | None
    header: tuple[str, ...]  # By which rows without column names are read, as in `Encoded`.
    reading: Reading
    familiar: Familiar | None  # Version 2 has neither of these.
    shares: Array | None  # Of the classes in the pool.

    @classmethod
    def of(cls, pool: Pool, strategy: Strategy, table: Encoded) -> "ModelState":
        predictor = strategy.learner.standalone_predictor(pool)
        if predictor is None:
            raise InputError(
                f"Only the default, random and find can be exported, not {strategy.name!r}. "
                "Give the same labels to " + setting("strategy", DEFAULT) + ", and export that."
            )
        classes = tuple(pool.classes)
        encoder = table.encoder and _without_cells(table.encoder)
        reading = Reading(tuple(map(str, classes)))
        familiar = Familiar.of(pool, table)
        shares = class_shares(pool, strategy.learner)
        width = pool.X.shape[1]
        return cls(strategy.name, classes, predictor, width, encoder, table.header, reading, familiar, shares)

    def predict_table(self, table: Encoded, labels: Mapping[int, Label]) -> Predictions:
        """As `ActiveLearner.predict_table`."""
        parts, unfamiliar = self.log_odds(table)
        return Predictions.of(parts, probabilities, self.classes, labels, unfamiliar.notices())

    def log_odds(self, table: Encoded) -> tuple[Iterator[Array], Unfamiliar]:
        """Return the log-odds of a table's rows, a part at a time, and what is unfamiliar in them."""
        unfamiliar = Unfamiliar(table.X)
        if self.familiar is not None and self.shares is not None:
            unfamiliar = self.familiar.check(table, self.predictor, lambda: self.shares)
        parts = row_parts(table.X.shape[0], len(self.classes))
        return unfamiliar.adjust_parts(self.predictor(table.X[part]) for part in parts), unfamiliar

    def write(self, path: Path, *, replace: bool) -> None:
        store = Store()
        text = json.dumps(Record(ModelState, MODEL_KEYS).write(self, ROOT, store), allow_nan=False)
        archive.write(path, {ROOT: np.array(text.encode()), **store.arrays}, replace=replace)

    @classmethod
    def read(cls, path: Path) -> "ModelState":
        arrays = archive.read(path)
        try:
            stored = json.loads(arrays[ROOT].item())
            state: ModelState = Record(cls, MODEL_KEYS).read(stored, ROOT, Store(arrays))
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
            raise archive.damaged(path, str(error)) from error
        if not state._is_consistent():
            raise archive.damaged(path, "its parts do not fit together")
        return state

    def _is_consistent(self) -> bool:
        """Return whether the arrays are consistent, by predicting one row: every row uses them all."""
        classes = list(self.classes)
        encoder = self.encoder
        try:
            row = scipy.sparse.csr_array((1, self.width))
            with np.errstate(invalid="raise", divide="raise"):
                parts, _ = self.log_odds(Encoded(row, encoder))
                tried = probabilities(next(parts))
            return (
                tried.shape == (1, len(classes))
                and (self.shares is None or bool(self.shares.min() > 0))
                and (self.familiar is None or self.familiar.stand_ins.shape == (STAND_INS, self.width))
                and classes == sorted_classes(classes)
                and (encoder is None or _has_width(encoder, self.width))
            )
        except Exception:  # numpy, scipy and BLAS each refuse a shape in their own way.
            return False


def _without_cells(encoder: Encoder) -> Encoder:
    """Remove the cell that a learner saved by release 0.2.0 quotes in its reason for leaving a column out."""
    reasons = {name: re.sub(", as in .*; ", "; ", reason) for name, reason in encoder.left_out.items()}
    return replace(encoder, left_out=reasons)


def _has_width(encoder: Encoder, width: int) -> bool:
    """Return whether the encoder makes this many features."""
    if any(feature.kind == TEXT for feature in encoder.features):
        return encoder.text is not None and encoder.text.runs.stop == width
    return encoder.non_text_width == width


class ExportedModel:
    """A fitted model without its pool. It predicts as its learner did at the time of the export.

    Parameters
    ----------
    state : ModelState
        A file's content. Call `load_model`, which reads it.

    Examples
    --------
    >>> from refal import ActiveLearner
    >>> ActiveLearner([[0], [1], [8], [9]], ["a", "a", "b", "b"]).export("model.npz")
    >>> load_model("model.npz")
    <ExportedModel fisher: 2 classes>
    """

    def __init__(self, state: ModelState) -> None:
        self._state = state

    @property
    def classes(self) -> NDArray[Any]:
        """The labels that it predicts, in order."""
        return np.array(self._state.classes)

    @property
    def columns(self) -> dict[Any, str]:
        """How each column is used, as in `ActiveLearner.columns`."""
        encoder = self._state.encoder
        return encoder.columns if encoder else dict.fromkeys(range(self._state.width), "numbers")

    def decision_function(self, Z: Any) -> Array:
        """Return the calibrated log-odds.

        Parameters
        ----------
        Z : table of shape (n, columns)
            Rows given as the learner's X was. Named columns are matched by name.

        Returns
        -------
        ndarray of shape (n,), or (n, classes) for more than two
            With two classes, they are the odds of `classes[1]`.
        """
        return np.concatenate(list(self._log_odds(Z)))

    def predict(self, Z: Any) -> NDArray[Any]:
        """Return the likeliest labels.

        Parameters
        ----------
        Z : table of shape (n, columns)
            As in `decision_function`.

        Returns
        -------
        ndarray of shape (n,)
            One of `classes` for each row.
        """
        return np.take(self.classes, np.concatenate(list(map(winners, self._log_odds(Z)))))

    def predict_proba(self, Z: Any) -> Array:
        """Return the probability of each class.

        Parameters
        ----------
        Z : table of shape (n, columns)
            As in `decision_function`.

        Returns
        -------
        ndarray of shape (n, classes)
            The columns are in the order of `classes`, and each row sums to 1.
        """
        return np.concatenate(list(map(probabilities, self._log_odds(Z))))

    def _log_odds(self, Z: Any) -> Iterator[Array]:
        state = self._state
        no_rows = Encoded(scipy.sparse.csr_array((0, state.width)), state.encoder, header=state.header)
        parts, unfamiliar = state.log_odds(encode_like(no_rows, Z))
        unfamiliar.warn(stacklevel=3)
        return parts

    def __repr__(self) -> str:
        return f"<ExportedModel {self._state.strategy}: {len(self._state.classes)} classes>"


def load_model(path: str | os.PathLike[str]) -> ExportedModel:
    """Read an exported model. It needs no pool, and nothing in the file is run.

    Parameters
    ----------
    path : str or path
        A file from `ActiveLearner.export` or `refal predict --save-model`, of this or an earlier release.

    Returns
    -------
    ExportedModel
        It has `predict`, `predict_proba`, `decision_function`, `classes` and `columns`.

    Examples
    --------
    >>> from refal import ActiveLearner
    >>> ActiveLearner([[0], [1], [8], [9]], ["a", "a", "b", "b"]).export("model.npz")
    >>> load_model("model.npz").predict([[0.5], [8.5]]).tolist()
    ['a', 'b']
    """
    return ExportedModel(ModelState.read(Path(path)))
