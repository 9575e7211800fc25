"""The format of an exported model: the types of its schema, then its keys. `archive.py` has the container.

Each type writes a value as JSON and named arrays, and reads it back or raises a `ValueError`. The schema
alone says which class is built: nothing that is read can name one. An array is named by its path of keys.

The keys are fixed. When an attribute is renamed, give its `Field` the new name. A key with a default is new
in version 3, and the default makes a file of version 2 predict as it did.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
import scipy

from ..strategies.default.blocks import FeatureBlocks
from ..strategies.default.features import Views
from ..strategies.default.graph import Graph
from ..strategies.default.numbers import Numbers, Relevance, RobustScaling
from ..strategies.default.predictor import Blend, Calibration, Predictor, Scorer
from ..strategies.default.vectors import Vectors
from ..strategies.default.words import Words
from ..tables.columns import Feature
from ..tables.encoder import Encoder
from ..tables.text import Vocabulary
from .archive import Arrays
from .familiar import Familiar

REQUIRED: Any = object()


@dataclass
class Store:
    """A file's arrays, and the length of each named axis that has been read."""

    arrays: Arrays = field(default_factory=dict)
    lengths: dict[str, int] = field(default_factory=dict)

    def check_axes(self, name: str, axes: str, shape: tuple[int, ...]) -> None:
        """Check that each named axis has one length throughout. Broadcasting would hide a wrong one."""
        names = axes.split()
        expected = [
            int(axis) if axis.isdigit() else self.lengths.setdefault(axis, length)
            for axis, length in zip(names, shape, strict=False)
        ]
        if len(names) != len(shape) or expected != list(shape):
            raise ValueError(f"{name} has the shape {shape}, and the other arrays do not fit that")


class Schema(Protocol):
    def write(self, value: Any, name: str, store: Store) -> Any: ...

    def read(self, stored: Any, name: str, store: Store) -> Any: ...


def _require(is_right: bool, name: str) -> None:
    if not is_right:
        raise ValueError(f"{name} has the wrong type")


class Scalar:
    """A value of one of these types."""

    def __init__(self, *types: type) -> None:
        self.types = types

    def write(self, value: Any, name: str, store: Store) -> Any:
        if self.types == (float,):
            return float(value)
        return value.item() if isinstance(value, np.generic) else value

    def read(self, stored: Any, name: str, store: Store) -> Any:
        _require(type(stored) in self.types, name)
        if isinstance(stored, float) and not math.isfinite(stored):
            raise ValueError(f"{name} is not finite")
        return stored


BOOL, INT, FLOAT, STR = Scalar(bool), Scalar(int), Scalar(float), Scalar(str)
LABEL = Scalar(str, int, float, bool)


class Nullable(NamedTuple):
    """A value or None."""

    schema: Schema

    def write(self, value: Any, name: str, store: Store) -> Any:
        return None if value is None else self.schema.write(value, name, store)

    def read(self, stored: Any, name: str, store: Store) -> Any:
        return None if stored is None else self.schema.read(stored, name, store)


class ListOf(NamedTuple):
    """A tuple, whose length may be that of an axis."""

    item: Schema
    axis: str | None = None

    def write(self, value: Any, name: str, store: Store) -> Any:
        return [self.item.write(item, f"{name}.{i}", store) for i, item in enumerate(value)]

    def read(self, stored: Any, name: str, store: Store) -> Any:
        _require(isinstance(stored, list), name)
        if self.axis:
            store.check_axes(name, self.axis, (len(stored),))
        return tuple(self.item.read(item, f"{name}.{i}", store) for i, item in enumerate(stored))


class DictOf(NamedTuple):
    """A dict with any keys and one schema, or with some of the keys of a dict of schemas."""

    entries: Schema | dict[str, Schema]
    kind: type = dict

    def write(self, value: Any, name: str, store: Store) -> Any:
        return {key: self._schema(key).write(item, f"{name}.{key}", store) for key, item in value.items()}

    def read(self, stored: Any, name: str, store: Store) -> Any:
        _require(isinstance(stored, dict), name)
        items = {key: self._schema(key).read(item, f"{name}.{key}", store) for key, item in stored.items()}
        return self.kind(items)

    def _schema(self, key: str) -> Schema:
        return self.entries[key] if isinstance(self.entries, dict) else self.entries


class Dense(NamedTuple):
    """A finite array. `axes` names its axes, or gives their lengths."""

    axes: str
    dtype: str = "<f8"

    def write(self, value: Any, name: str, store: Store) -> Any:
        store.arrays[name] = value.astype(self.dtype, copy=False)
        return name

    def read(self, stored: Any, name: str, store: Store) -> Any:
        _require(stored == name, name)
        if name not in store.arrays:
            raise ValueError(f"{name} is missing")
        array = store.arrays[name]
        if array.dtype != self.dtype:
            raise ValueError(f"{name} holds {array.dtype}, not {np.dtype(self.dtype)}")
        if not np.isfinite(array).all():
            raise ValueError(f"{name} is not finite")
        store.check_axes(name, self.axes, array.shape)
        return array


class DenseOrSparse(NamedTuple):
    """A matrix. A sparse one is stored as the three vectors of CSR, and its shape."""

    axes: str

    def write(self, value: Any, name: str, store: Store) -> Any:
        if isinstance(value, np.ndarray):
            return Dense(self.axes).write(value, name, store)
        matrix = scipy.sparse.csr_array(value)
        parts = {key: getattr(matrix, key) for key in ("data", "indices", "indptr", "shape")}
        return self._parts(name).write(parts, name, store)

    def read(self, stored: Any, name: str, store: Store) -> Any:
        if not isinstance(stored, dict):
            return Dense(self.axes).read(stored, name, store)
        parts = self._parts(name).read(stored, name, store)
        matrix = scipy.sparse.csr_array((parts["data"], parts["indices"], parts["indptr"]), parts["shape"])
        matrix.check_format(full_check=True)  # scipy's products trust the indices.
        store.check_axes(name, self.axes, matrix.shape)
        return matrix

    def _parts(self, name: str) -> DictOf:
        return DictOf(
            {
                "data": Dense(f"{name}.entries"),
                "indices": Dense(f"{name}.entries", "<i8"),
                "indptr": Dense(f"{name}.ends", "<i8"),
                "shape": ListOf(INT),
            }
        )


class Field(NamedTuple):
    """A key of a record that older files lack, or whose attribute has another name."""

    schema: Schema
    default: Any = REQUIRED
    attribute: str | None = None


class Record:
    """An object of the class `kind`, stored under these keys."""

    def __init__(self, kind: type, keys: Mapping[str, Schema | Field]) -> None:
        self.kind = kind
        self.fields = {key: each if isinstance(each, Field) else Field(each) for key, each in keys.items()}

    def write(self, value: Any, name: str, store: Store) -> Any:
        return {
            key: each.schema.write(getattr(value, each.attribute or key), f"{name}.{key}", store)
            for key, each in self.fields.items()
        }

    def read(self, stored: Any, name: str, store: Store) -> Any:
        _require(isinstance(stored, dict), name)
        if unknown := stored.keys() - self.fields.keys():
            raise ValueError(f"{name}.{min(unknown)} is unknown")
        values = {}
        for key, (schema, value, attribute) in self.fields.items():
            if key in stored:
                value = schema.read(stored[key], f"{name}.{key}", store)
            elif value is REQUIRED:
                raise ValueError(f"{name}.{key} is missing")
            values[attribute or key] = value
        if issubclass(self.kind, tuple):
            return self.kind(**values)
        built: Any = object.__new__(self.kind)  # Its constructor may be the one that learns these values.
        vars(built).update(values)
        return built


@dataclass(frozen=True)
class Reading:
    """What the command needs to read another file as it read the first. See `tables.Settings`."""

    spellings: tuple[str, ...]  # Of the classes.
    label_column: str = "label"
    stated_classes: tuple[str, ...] = ()
    unlabelled: str | None = None
    skip: str | None = None
    index_base: int = 1


FEATURE = Record(
    Feature,
    {
        "name": STR,
        "kind": STR,
        "median": Nullable(FLOAT),
        "dash_is_zero": BOOL,
        "levels": ListOf(LABEL),
        "spellings": Field(ListOf(STR), ()),
        "unit": Field(STR, ""),
        "length": Field(INT, 0),
    },
)
VOCABULARY = Record(Vocabulary, {"terms": Dense("terms", "<u8"), "weights": Dense("terms")})
ENCODER = Record(
    Encoder,
    {
        "features": ListOf(FEATURE),
        "left_out": DictOf(STR),
        "vocabulary": Field(Nullable(VOCABULARY), None),  # A saved learner has none.
        "decimal": Nullable(STR),
    },
)

SCALING = Record(
    RobustScaling,
    {
        "kept": Dense("kept", "<i8"),
        "middle": Field(Dense("kept"), attribute="median"),
        "spread": Dense("kept"),
        "factor": Dense("kept"),
    },
)
ANCHORS = DictOf(
    {
        "x": DenseOrSparse("anchors columns"),
        "along_mean": Dense("anchors"),
        "norms": Dense("anchors"),
        "directions": Dense("anchors components"),
    },
    FeatureBlocks,
)
NUMBERS = Record(
    Numbers,
    {
        "scaling": SCALING,
        "unit": Field(FLOAT, attribute="factor"),
        "mean": Dense("columns"),
        "variance": Dense("columns"),
        "by_axes": Field(BOOL, attribute="uses_l1"),
        "radius": Dense("2"),
        "axes": Dense("columns components"),
        "leading": Dense("components"),
        "whitening": Dense("components"),
        "anchors": ANCHORS,
        "graph": Nullable(Record(Graph, {"vectors": Dense("anchors eigenvectors")})),
    },
)
WORDS = Record(
    Words,
    {
        "first_run": INT,
        "common": Field(Dense("topic_terms", "<i8"), None),
        "axes": Dense("topic_terms topics"),
        "centre": Dense("topics"),
        "anchors": Dense("text_anchors topics"),
        "graph": Nullable(Record(Graph, {"vectors": Dense("text_anchors text_eigenvectors")})),
    },
)
VECTORS = Record(
    Vectors,
    {
        "centre": Dense("dimensions"),
        "unit": FLOAT,
        "axes": Dense("dimensions vector_components"),
        "anchors": Dense("vector_anchors vector_components"),
        "graph": Nullable(Record(Graph, {"vectors": Dense("vector_anchors vector_eigenvectors")})),
    },
)
VIEWS = Record(
    Views,
    {
        "plain": Field(INT, attribute="first_word"),
        "numbers": Nullable(NUMBERS),
        "words": Nullable(WORDS),
        "vectors": Field(Nullable(VECTORS), None),
    },
)
RELEVANCE = Record(
    Relevance,
    {
        "columns": Dense("relevant", "<i8"),
        "shares": Dense("relevant"),
        "foremost": Field(INT, attribute="l1_columns"),
    },
)
BLEND = Record(
    Blend, {"views": VIEWS, "weights": DictOf(FLOAT), "constant": FLOAT, "relevance": Nullable(RELEVANCE)}
)

LINEAR_WEIGHTS = DictOf(
    {
        "radius": Dense("1 classes"),
        "leading": Dense("components classes"),
        "whitened": Dense("components classes"),
        "graph": Dense("eigenvectors classes"),
        "cosine": Dense("dimensions classes"),
        "main_components": Dense("main_components classes"),
        "vector_graph": Dense("vector_eigenvectors classes"),
        "words": Dense("words classes"),
        "runs": Dense("runs classes"),
        "topics": Dense("topics classes"),
        "main_topics": Dense("main_topics classes"),
        "text_graph": Dense("text_eigenvectors classes"),
    },
    FeatureBlocks,
)
SUPPORT = DictOf(
    {
        "x": DenseOrSparse("labelled columns"),
        "along_mean": Dense("labelled"),
        "norms": Dense("labelled"),
        "along_axes": Dense("labelled foremost"),
        "stretched": Dense("labelled relevant"),
    },
    FeatureBlocks,
)
SCORER = Record(
    Scorer,
    {
        "blend": BLEND,
        "offset": Dense("classes"),
        "linear": LINEAR_WEIGHTS,
        "support": SUPPORT,
        "coef": Dense("labelled classes"),
    },
)
CALIBRATION = Record(Calibration, {"slope": FLOAT, "guessing": FLOAT, "frequencies": Dense("classes")})
PREDICTOR = Record(Predictor, {"scorer": SCORER, "calibration": CALIBRATION})
FAMILIAR = Record(
    Familiar,
    {
        "size": INT,
        "columns": Dense("ranged", "<i8"),
        "near": Dense("2 ranged"),
        "far": Dense("2 ranged"),
        "blank": Dense("features"),
        "needs_terms": BOOL,
        "stand_ins": DenseOrSparse("stand_ins width"),
    },
)

READING = Record(
    Reading,
    {
        "spellings": ListOf(STR, "classes"),
        "label_column": STR,
        "stated_classes": ListOf(STR),
        "unlabelled": Nullable(STR),
        "skip": Nullable(STR),
        "index_base": INT,
    },
)
MODEL_KEYS: dict[str, Schema | Field] = {
    "strategy": STR,
    "classes": ListOf(LABEL, "classes"),
    "predictor": PREDICTOR,
    "width": INT,
    "encoder": Nullable(ENCODER),
    "header": ListOf(STR),
    "reading": READING,
    "familiar": Field(Nullable(FAMILIAR), None),
    "shares": Field(Nullable(Dense("classes")), None),
}
