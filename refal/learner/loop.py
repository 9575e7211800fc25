"""The active learning loop: ask for rows, tell their labels, predict."""

import functools
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from .. import strategies
from .._base.checks import check_rows
from .._numerics.arrays import Array, Indices
from ..errors import InputError, NotFittedError
from ..inputs import check_count
from ..labels import Label, as_labels, refuse_continuous, sorted_classes, winners
from ..strategies import Query, Random, RowByRow, Strategy
from ..strategies.pool import Event, Pool
from ..tables.dataframes import encode_like, encode_longer, encode_table, joined, joined_gram, row_count
from ..tables.encoder import Encoded
from . import changes, saving
from .assessment import Assessment, assess
from .confusion import Predictions
from .exported import ModelState
from .familiar import Familiar, Unfamiliar, class_shares
from .held_out import Doubts, can_hold_out, doubts

Method = TypeVar("Method", bound=Callable[..., Any])


def _locked(method: Method) -> Method:
    """Run the method under the learner's lock. Even one that only reads fills the caches."""

    @functools.wraps(method)
    def locked(self: "ActiveLearner", /, *args: Any, **kwargs: Any) -> Any:
        with self._lock:
            return method(self, *args, **kwargs)

    return cast(Method, locked)


class ActiveLearner:
    """Chooses which rows of a table to label next, and predicts the others.

    A row is always named by its position in X. A change that fails or is interrupted leaves the learner
    as it was. Threads may share one: its methods hold a lock.

    Parameters
    ----------
    X : array, sparse matrix, data frame, dict of columns or list of strings
        The pool. A frame is read as its CSV would be, with categories, empty cells and text, unless it has
        only numbers and no gaps: then every column is used. A very large array is not copied, so leave it
        unchanged.
    y : sequence of shape (rows,), optional
        The labels known so far, with None or NaN where the row is unlabelled.
    strategy : str or Strategy
        A name from `refal.strategies.NAMES`, or the result of `refal.strategy`.
    scale : {"standard", "unit", None}
        Columns get mean 0 and variance 1, or the range [0, 1], or are left alone.
    seed : int
        With the labels so far, it fixes every random draw.
    use : column or list of columns, optional
        Only these columns are features.
    id, ignore : column or list of columns, optional
        Columns to leave out, by name, or by position in an array.
    categories, numbers, text : column or list of columns, optional
        Columns to use as such, whatever they look like. `columns` tells how each was used.
    decimal : {"point", "comma"}, optional
        The decimal mark of numbers that are given as strings, where "1,234" leaves it open.

    Examples
    --------
    >>> X = np.linspace(0, 1, 100).reshape(100, 1)
    >>> truth = np.where(X[:, 0] > 0.3, "high", "low")
    >>> learner = ActiveLearner(X)
    >>> for _ in range(4):
    ...     rows = learner.ask(3).rows
    ...     learner.tell(rows, truth[rows])
    >>> learner.predict([[0.1], [0.5]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        X: Any,
        y: Any = None,
        strategy: str | Strategy = strategies.DEFAULT,
        scale: str | None = "standard",
        seed: int = 0,
        *,
        use: Any = None,
        id: Any = None,
        ignore: Any = None,
        categories: Any = None,
        numbers: Any = None,
        text: Any = None,
        decimal: str | None = None,
    ) -> None:
        self.strategy = strategy if isinstance(strategy, Strategy) else strategies.strategy(strategy)
        table = encode_table(
            X, y, decimal, use=use, id=id, ignore=ignore, categories=categories, numbers=numbers, text=text
        )
        labels = [] if y is None else as_labels(y, table.X.shape[0])
        refuse_continuous(sorted_classes(labels))
        known = {row: label for row, label in enumerate(labels) if label is not None}
        pool = changes.told(changes.started(table, self.strategy, scale, seed), self.strategy, known)
        self._lock = threading.RLock()
        self._pool, self._table = pool, replace(table, X=pool.X)

    @property
    def classes(self) -> NDArray[Any]:
        """The labels seen so far, in order."""
        return np.array(self._pool.classes)

    @property
    def columns(self) -> dict[Any, str]:
        """How each column is used: as "numbers", "categories" or "text", or "left out: " and the reason."""
        encoder = self._table.encoder
        return encoder.columns if encoder else dict.fromkeys(range(self._pool.X.shape[1]), "numbers")

    @property
    def labels(self) -> dict[int, Label]:
        """The label of each labelled row, in the order told."""
        return dict(self._pool.labels)

    @property
    def skipped(self) -> Indices:
        """The rows that were skipped, in rising order."""
        return np.array(sorted(self._pool.skipped), np.intp)

    @property
    def history(self) -> tuple[Event, ...]:
        """Every change so far, the labels in `y` first."""
        return self._pool.history

    @property
    def rounds(self) -> dict[int, int]:
        """For `find`, the round in which each row was last asked, counted from 1.

        They tell when its ranking finds no more. Set them and `draws` to go on from labels kept elsewhere.
        """
        return self.strategy.rule.search_record(self._pool)[0]

    @rounds.setter
    def rounds(self, rounds: Mapping[int, int]) -> None:
        self._restore_search("rounds", rounds)

    @property
    def draws(self) -> dict[int, int]:
        """For `find`, j for the j-th row drawn at random, and −j for a row answered before that draw.

        Its bound on the recall rests on these alone. Set them only to what a learner of the same rows gave.
        """
        return self.strategy.rule.search_record(self._pool)[1]

    @draws.setter
    def draws(self, draws: Mapping[int, int]) -> None:
        self._restore_search("draws", draws)

    @_locked
    def _restore_search(self, name: str, numbers: Mapping[int, int]) -> None:
        rows = check_rows(list(numbers), self._pool.size, name).tolist()
        self.strategy.rule.search_restore(self._pool, name, {row: numbers[row] for row in rows})

    @property
    def fits(self) -> int:
        """How many models have been fitted, each one certified."""
        return self._pool.fits

    @_locked
    def ask(self, k: int = 1, candidates: Any = None) -> Query:
        """Return the rows to label next. The answer is the same until something is told.

        Parameters
        ----------
        k : int
            How many. Fewer are returned, with a notice, if fewer are left.
        candidates : sequence or set of int, optional
            The rows to choose among. Labelled and skipped rows are never chosen.

        Returns
        -------
        Query
            Its `rows` and `scores` have the shape (k,), best first.

        Examples
        --------
        >>> learner = ActiveLearner([[0], [1], [4], [9]], ["a", None, None, "b"], "uncertain")
        >>> learner.ask(2).rows.tolist(), learner.ask(candidates=[0, 1]).rows.tolist()
        ([2, 1], [1])
        """
        query = self._choose(check_count(k, "k"), candidates)
        table = self._table
        index = query.rows if table.index is None else table.index[query.rows]
        return query._replace(notices=(*query.notices, *table.notices), index=index)

    def _choose(self, k: int, candidates: Any) -> Query:
        rule = self.strategy.rule
        rows = self._open_rows(candidates)
        if not len(rows):
            what = "row" if candidates is None else "candidate"
            state = "labelled or skipped" if self._pool.skipped else "labelled"
            return Query(rows, np.zeros(0), (f"Every {what} is {state}: there is nothing left to ask.",))
        notices = []
        if len(rows) < k:
            notices.append(f"Only {len(rows)} of the {k} rows asked for are left to label.")
        if rule.needs_two_classes and len(self._pool.classes) < 2:
            rule = Random()
            notices.append(f"Cold start: {self._classes_seen()}, so these rows are drawn at random.")
        query = rule.choose(self._pool, rows, min(k, len(rows)))
        return query._replace(notices=(*notices, *query.notices)) if notices else query

    @_locked
    def tell(self, rows: Any, labels: Any) -> None:
        """Take the labels of any rows, asked for or not. All are accepted, or none.

        Parameters
        ----------
        rows : int or sequence of int
            Positions in X. One that already has another label is refused: see `correct`.
        labels : label or sequence of labels
            One for each row: text, whole numbers or booleans.

        Examples
        --------
        >>> learner = ActiveLearner([[0], [1], [9]])
        >>> learner.tell([2, 0], ["b", "a"])
        >>> learner.labels
        {2: 'b', 0: 'a'}
        """
        pairs = changes.paired(self._pool, rows, labels, self._table.index)
        self._pool = changes.told(self._pool, self.strategy, pairs)

    @_locked
    def correct(self, rows: Any, labels: Any) -> None:
        """Change the labels of rows that have one.

        Parameters
        ----------
        rows : int or sequence of int
            Positions in X.
        labels : label or sequence of labels
            The new label of each.

        Examples
        --------
        >>> learner = ActiveLearner([[0], [1], [9]], ["a", "b", "b"])
        >>> learner.correct(1, "a")
        >>> learner.labels
        {0: 'a', 1: 'a', 2: 'b'}
        """
        pairs = changes.paired(self._pool, rows, labels, self._table.index)
        self._pool = changes.corrected(self._pool, self.strategy, pairs)

    @_locked
    def skip(self, rows: Any) -> None:
        """Stop asking for rows that cannot be labelled. They stay in the pool, and can still be told.

        Parameters
        ----------
        rows : int or sequence of int
            Positions in X, of unlabelled rows.

        Examples
        --------
        >>> learner = ActiveLearner([[0], [1], [4], [9]], ["a", None, None, "b"])
        >>> learner.skip(2)
        >>> learner.ask().rows.tolist()
        [1]
        """
        self._pool = changes.skipped(self._pool, rows)

    @_locked
    def retract(self, rows: Any) -> None:
        """Take back the labels or the skipping of rows, so that they can be asked again.

        Parameters
        ----------
        rows : int or sequence of int
            Positions in X, of labelled or skipped rows.

        Examples
        --------
        >>> learner = ActiveLearner([[0], [1], [9]], ["a", "b", "b"])
        >>> learner.retract(1)
        >>> learner.ask().rows.tolist()
        [1]
        """
        self._pool = changes.retracted(self._pool, rows)

    @_locked
    def add_rows(self, Z: Any) -> None:
        """Put unlabelled rows at the end of the pool. The labels and the history stay.

        Scaling, categories and terms are taken afresh from all the rows, as by a new learner.
        The `rounds` and `draws` of `find` start again too, since they say nothing of the new rows.

        Parameters
        ----------
        Z : table of shape (n, columns)
            Rows given as X was. With a precomputed kernel, each lists K against the rows of X and then of Z.

        Examples
        --------
        >>> learner = ActiveLearner([[0], [9]], ["a", "b"])
        >>> learner.add_rows([[4]])
        >>> learner.ask().rows.tolist()
        [2]
        """
        pool, table = self._pool, self._table
        X = joined(table, Z) if self.strategy.has_columns else joined_gram(pool.X, Z)
        self._resume(encode_longer(X, pool.labels, table.settings), self._state())

    @_locked
    def scores(self) -> Array:
        """Return the strategy's criterion for every row of X, if it scores rows one by one.

        Returns
        -------
        ndarray of shape (rows,)
            Lowest best. Labelled rows are scored too.

        Examples
        --------
        >>> from refal import strategy
        >>> linear = strategy("uncertain", kernel="linear")
        >>> ActiveLearner([[-1], [0.5], [1]], ["a", None, "b"], linear).scores().round(6).tolist()
        [1.0, 0.5, 1.0]
        """
        rule = self.strategy.rule
        if not isinstance(rule, RowByRow):
            raise InputError(
                f"strategy {self.strategy.name!r} does not score each row alone. Use ask(k).scores, or a "
                "strategy that does, such as 'uncertain' or 'klr-al'."
            )
        if rule.needs_two_classes:
            self._require_model()
        return rule.score(self._pool).scores.copy()

    @_locked
    def decision_function(self, Z: Any = None) -> Array:
        """Return the learning model's f. It needs labels of two classes.

        Parameters
        ----------
        Z : table of shape (n, columns), optional
            Rows given as X was. By default, the pool.

        Returns
        -------
        ndarray of shape (n,), or (n, classes) for more than two
            With two classes, f ≥ 0 stands for `classes[1]`.

        Examples
        --------
        >>> from refal import strategy
        >>> linear = strategy("uncertain", kernel="linear")
        >>> ActiveLearner([[-1], [1]], ["a", "b"], linear).decision_function([[-3], [2]]).round(6).tolist()
        [-3.0, 2.0]
        """
        return np.concatenate(list(self._scores(*self._checked(Z))))

    @_locked
    def predict(self, Z: Any = None) -> NDArray[Any]:
        """Return the learning model's labels. On a labelled row, that need not be the label told.

        Parameters
        ----------
        Z : table of shape (n, columns), optional
            Rows given as X was. By default, the pool.

        Returns
        -------
        ndarray of shape (n,)
            One of `classes` for each row.

        Examples
        --------
        >>> ActiveLearner([[0], [1], [8], [9]], ["a", None, None, "b"]).predict().tolist()
        ['a', 'a', 'b', 'b']
        """
        return np.take(self.classes, np.concatenate(list(map(winners, self._scores(*self._checked(Z))))))

    @_locked
    def predict_proba(self, Z: Any = None) -> Array:
        """Return the probability of each class, if the learning model gives probabilities. An SVM does not.

        Parameters
        ----------
        Z : table of shape (n, columns), optional
            Rows given as X was. By default, the pool.

        Returns
        -------
        ndarray of shape (n, classes)
            The columns are in the order of `classes`, and each row sums to 1.

        Examples
        --------
        >>> ActiveLearner([[-1], [1]], ["a", "b"], "klr-al").predict_proba([[0]]).round(6).tolist()
        [[0.5, 0.5]]
        """
        model = self.strategy.learner
        Z, unfamiliar = self._checked(Z)
        if unfamiliar.predictor:
            probabilities = model.probabilities(np.concatenate(list(self._scores(Z, unfamiliar))))
        else:
            probabilities = self._apply(model.predict_proba, Z)
        if probabilities is None:
            raise InputError(
                f"strategy {self.strategy.name!r} predicts with {self.strategy.model}, which gives no "
                "probabilities. Use decision_function, or a logistic strategy such as 'klr-al'."
            )
        return probabilities

    @_locked
    def predict_rows(self, rows: Indices) -> NDArray[Any]:
        """For the commands: return `predict()[rows]`, without scoring the other rows."""
        scores = np.asarray(self._apply(self.strategy.learner.decision_function, self._pool.X[rows]))
        return self.classes[winners(self._checked(None)[1].adjust(scores, rows))]

    @_locked
    def predict_table(self, table: Encoded | None, labels: Mapping[int, Label]) -> Predictions:
        """For the commands: predict an encoded table, or the pool, and compare with these labels of it."""
        Z, unfamiliar = self._checked(None) if table is None else (table.X, self._check(table))
        parts = self._scores(Z, unfamiliar)
        probabilities = self.strategy.learner.probabilities
        return Predictions.of(parts, probabilities, self._pool.classes, labels, unfamiliar.notices())

    @_locked
    def assess(self) -> Assessment:
        """Estimate the model's accuracy, recall and precision on rows like the pool's, and if it has settled.

        Returns
        -------
        Assessment
            It holds no estimate until there are 20 labels, with two or more in each of two classes.

        Examples
        --------
        >>> X = np.linspace(-1, 1, 200).reshape(200, 1)
        >>> learner = ActiveLearner(X)
        >>> learner.tell(range(0, 200, 5), X[::5, 0] > 0)
        >>> told = learner.assess()
        >>> told.labels, told.low < told.accuracy <= told.high
        (40, True)
        """
        try:
            return assess(self._pool, self.strategy)._replace(notices=self._table.notices)
        except NotFittedError:  # The caller's classifier needs more labels.
            return Assessment(len(self._pool.labels))

    @_locked
    def doubts(self, k: int = 10) -> Doubts:
        """Return the labels that are most likely to be wrong, by cross-validation. Check and `correct` them.

        Parameters
        ----------
        k : int
            How many, at most. There are none until two classes have two labels each.

        Returns
        -------
        Doubts
            Its `rows`, `scores` and `predicted` have the shape (k,), worst first.

        Examples
        --------
        >>> y = ["a"] * 10 + ["b"] * 10
        >>> y[16] = "a"
        >>> ActiveLearner(np.arange(20).reshape(20, 1), y).doubts(1).rows.tolist()
        [16]
        """
        k = check_count(k, "k")
        with suppress(NotFittedError):  # The caller's classifier needs more labels.
            if can_hold_out(self._pool):
                return doubts(self._pool, self.strategy.learner, k)
        return Doubts(np.zeros(0, np.intp), np.zeros(0), self.classes[:0])

    @_locked
    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the model of the default, `random` or `find` as one .npz file, for `refal.load_model`.

        The file holds the labelled rows and some others, in part: see docs/labelling.md.

        Parameters
        ----------
        path : str or path
            The file. A new one has mode 600. One that exists is replaced, or left whole if that fails.

        Examples
        --------
        >>> ActiveLearner([[0], [1], [9]], ["a", None, "b"]).export("model.npz")
        """
        self.model_state().write(Path(path), replace=True)

    @_locked
    def model_state(self) -> ModelState:
        """For the commands: return what `export` writes."""
        self._require_model()
        return ModelState.of(self._pool, self.strategy, self._table)

    @_locked
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the learner as JSON, without X. If that fails, an earlier file is left whole.

        Parameters
        ----------
        path : str or path
            The file. A new one has mode 600. One that exists is replaced, and keeps its mode.

        Examples
        --------
        >>> ActiveLearner([[0], [1], [9]], ["a", None, "b"]).save("learner.json")
        """
        saving.write(path, self._saved_form())

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        X: Any,
        kernel: Callable[[Array, Array], Any] | None = None,
        model: Any = None,
        strategy: Strategy | None = None,
    ) -> "ActiveLearner":
        """Continue a saved learner.

        Parameters
        ----------
        path : str or path
            A file that `save` wrote.
        X : table of shape (rows, columns)
            The same pool, in the same order. New rows may follow, as for `add_rows`. Any other is refused.
        kernel : callable, optional
            The kernel again, if it was a function.
        model : scikit-learn classifier, optional
            The classifier again, for the strategy "margin".
        strategy : Strategy, optional
            The strategy again, if it was your own.

        Returns
        -------
        ActiveLearner
            It asks for what the saved one would have.

        Examples
        --------
        >>> X = [[0], [1], [9]]
        >>> ActiveLearner(X, ["a", None, "b"]).save("learner.json")
        >>> ActiveLearner.load("learner.json", X)
        <ActiveLearner fisher: 2 of 3 rows labelled>
        """
        state = saving.read(path)
        try:
            saving.check_types(state)
            chosen = saving.restore_strategy(state["strategy"], path, kernel, model, strategy)
            learner = cls.__new__(cls)
            learner._restore(state, X, chosen)
        except InputError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged ({error!r}). Load an earlier copy.") from None
        return learner

    def __repr__(self) -> str:
        pool = self._pool
        return f"<ActiveLearner {self.strategy.name}: {len(pool.labels)} of {pool.size} rows labelled>"

    @_locked
    def __getstate__(self) -> dict[str, Any]:
        """Return X and the saved form, so that a pickle names no inner class and holds no cache."""
        table = self._table
        left_out = ("_lock", "_pool", "_table", "strategy")
        X = table.given
        if X is None:
            X = table if table.encoder else table.X
        return {
            "X": X,
            "saved": self._saved_form(),
            "unsaved": saving.unsaved_parts(self.strategy),
            "fits": self.fits,
            "attributes": {name: value for name, value in vars(self).items() if name not in left_out},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "saved" not in state:
            state = saving.upgraded_pickle(state)
        vars(self).update(state["attributes"])
        saved = state["saved"]
        self._restore(saved, state["X"], saving.restore_strategy(saved["strategy"], "it", **state["unsaved"]))
        self._pool.fits = state["fits"]

    def _saved_form(self) -> dict[str, Any]:
        chosen = saving.strategy_state(self.strategy)
        return {**saving.table_state(self._table), "strategy": chosen, **self._state()}

    def _restore(self, saved: dict[str, Any], X: Any, strategy: Strategy) -> None:
        self.strategy = strategy
        self._lock = threading.RLock()
        self._resume(saving.restore_table(X, saved), saved)

    def _state(self) -> dict[str, Any]:
        return {"scale": self._pool.scale, "seed": self._pool.seed, **changes.progress(self._pool)}

    def _resume(self, table: Encoded, state: dict[str, Any]) -> None:
        empty = changes.started(table, self.strategy, state["scale"], state["seed"])
        pool = changes.resumed(empty, self.strategy, state)
        vars(self).update(_pool=pool, _table=replace(table, X=pool.X))  # One step, in case of an interrupt.

    def _check(self, table: Encoded) -> Unfamiliar:
        """Return what is unfamiliar in a table. Only a model with a standalone predictor allows for it."""
        if not self.strategy.has_columns:
            return Unfamiliar(table.X)
        predictor = self.strategy.learner.standalone_predictor(self._pool)
        shares = functools.partial(class_shares, self._pool, self.strategy.learner)
        return Familiar.of(self._pool, self._table).check(table, predictor, shares)

    def _checked(self, Z: Any) -> tuple[Any, Unfamiliar]:
        """Return rows as the learning model takes them, or None for the pool, and what is unfamiliar."""
        self._require_model()
        if Z is None:  # Only its text can be unfamiliar.
            return None, self._check(self._table) if self._pool.text else Unfamiliar(self._pool.X)
        if self.strategy.learner.reads_table and self._table.given is not None:
            return Z, Unfamiliar(Z)
        unfamiliar = self._check(encode_like(self._table, Z))
        unfamiliar.warn(stacklevel=4)
        return unfamiliar.X, unfamiliar

    def _scores(self, Z: Any, unfamiliar: Unfamiliar) -> Iterator[Array]:
        """Yield f a part at a time, on rows as `_checked` gives them."""
        if Z is not None and not row_count(Z):
            return iter([np.asarray(self._apply(self.strategy.learner.decision_function, Z))])
        return unfamiliar.adjust_parts(self.strategy.learner.scores_in_parts(self._pool, Z))

    def _apply(self, method: Callable[[Pool, Any], Array | None], Z: Any) -> Array | None:
        """Call a method of the learning model on the pool, or on the rows of Z, which may be none."""
        if Z is None or row_count(Z):
            return method(self._pool, Z)
        answer = method(self._pool, None)
        return None if answer is None else answer[:0]

    def _open_rows(self, candidates: Any) -> Indices:
        pool = self._pool
        if candidates is None:
            rows = pool.unlabelled
        else:  # `tell` takes no set, since its rows pair with labels by order.
            listed = list(candidates) if isinstance(candidates, set | frozenset) else candidates
            rows = np.unique(check_rows(listed, pool.size, "candidates"))
            rows = rows[pool.is_unlabelled[rows]]
        return rows[~np.isin(rows, self.skipped)] if pool.skipped else rows

    def _classes_seen(self) -> str:
        classes = self._pool.classes
        return f"only one class, {classes[0]!r}, has been seen" if classes else "no row is labelled yet"

    def _require_model(self) -> None:
        if len(self._pool.classes) < 2:
            seen = self._classes_seen()
            raise NotFittedError(f"There is no model yet: {seen}. Tell labels of two classes.")
