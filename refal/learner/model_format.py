"""The format of an exported model, key by key. `archive.py` has the container.

The keys are fixed. When an attribute is renamed, give its `Field` the new name. A key with a default is new
in version 3, and the default makes a file of version 2 predict as it did.
"""

from dataclasses import dataclass

from ..strategies.default.blocks import FeatureBlocks
from ..strategies.default.features import Views
from ..strategies.default.graph import Graph
from ..strategies.default.numbers import Numbers, Relevance, RobustScaling
from ..strategies.default.predictor import Blend, Calibration, Predictor, Scorer
from ..strategies.default.words import Words
from ..tables.columns import Feature
from ..tables.encoder import Encoder
from ..tables.text import Vocabulary
from .familiar import Familiar
from .schema import (
    BOOL,
    FLOAT,
    INT,
    LABEL,
    STR,
    Dense,
    DenseOrSparse,
    DictOf,
    Field,
    ListOf,
    Nullable,
    Record,
    Schema,
)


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
    {"name": STR, "kind": STR, "median": Nullable(FLOAT), "dash_is_zero": BOOL, "levels": ListOf(LABEL)},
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
        "axes": Dense("topic_terms topics"),
        "centre": Dense("topics"),
        "anchors": Dense("text_anchors topics"),
        "graph": Nullable(Record(Graph, {"vectors": Dense("text_anchors text_eigenvectors")})),
    },
)
VIEWS = Record(
    Views,
    {"plain": Field(INT, attribute="first_word"), "numbers": Nullable(NUMBERS), "words": Nullable(WORDS)},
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
