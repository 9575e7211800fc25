"""The TSVM and HintTSVM. (4.1) has many local optima, so each reply is judged under its own labels."""

from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from ..._numerics.arrays import Array
from ...certificates import Check, tsvm_certificate
from ...kernels.gram import CACHE_BYTES, Gram
from ...solver import Resuming
from ...tsvm import hinttsvm, tsvm
from ..base import Case, Profile, Verdict, case_table, decide, on_rows, row_count
from ..problems import any_gram, gram, log_uniform, two_clouds
from ..protocol import Fields, Message, message
from .models import ModelOperation, labels_and_costs
from .svm import Problem


class Transduction(NamedTuple):
    """An instance of (4.1), in the order of `tsvm`'s arguments."""

    K: Gram
    y: Array
    costs: Array
    unlabeled_cost: float
    positives: int

    def with_labels(self, labels: Array) -> Problem:
        """Return the SVM that treats the pseudo-labels as real ones."""
        costs = np.append(self.costs, np.full(len(labels), self.unlabeled_cost))
        return Problem(self.K, np.append(self.y, labels), costs)

    def checks(self, labels: Array, coef: Array, bias: float, profile: Profile) -> tuple[list[Check], float]:
        """Return the checks of a local optimum, and the limit on an error in f."""
        optimal, limit = self.with_labels(labels).checks(coef, bias, profile)
        _, balance, switch, *_ = tsvm_certificate(*self, labels, coef, bias).checks
        return [balance, *optimal, switch._replace(limit=2 * limit)], limit


def _few_labels(seed: int) -> tuple[Array, Array]:
    """Return K and four labels, too few to rank the other rows well."""
    X, y = two_clouds(np.random.default_rng(seed), 20, apart=0.7)
    return gram(X, 0.4), y[:4]


class TSVMOperation(ModelOperation):
    name, fields = "tsvm", "K y C unlabeled_cost positives labels coef bias"
    equation = "(4.1) of Li et al. 2015"
    shapes = ((9, 3), (17, 3), (67, 5), (263, 9))

    def problem(self, fields: Fields, K: Gram, weights: Array | float) -> Any:
        y, costs = labels_and_costs(fields, len(K), weights)
        positives = fields.integer("positives", 0, len(K) - len(y))
        return Transduction(K, y, costs, fields.positive("unlabeled_cost"), positives)

    def settings(self, random: np.random.Generator, y: Array) -> Message:
        labelled, C = max(5, len(y) // 5), log_uniform(random, 1, 10)
        return message(y=y[:labelled], C=C, unlabeled_cost=C / 4, positives=(len(y) - labelled) * 2 // 5)

    def cut(self, request: Message, rows: list[int]) -> Message:
        """Return the request on some of its rows, with about the same share of positive pseudo-labels."""
        first, end = len(request["y"]), row_count(request) - request.get("hints", 0)
        share = sum(first <= row < end for row in rows) / max(end - first, 1)
        return on_rows(request, rows) | {"positives": round(share * request["positives"])}

    def named_cases(self) -> list[Case]:
        K, y = _few_labels(4)
        line = np.array([[-1.0], [1.0], [0.5], [1.5], [2.0], [3.0]])
        table = [
            ("lopsided", "labels from the sign of f, which lose the balance", gram(line), [-1, 1], 5, 1, 1),
            ("misled", "no switching, or switching that stops early", K, y, 5, 2, 8),
            ("few-positives", "C*₊ left below Cu at the end", *_few_labels(16), 4, 0.7, 3),
            ("many-positives", "C*₋ left below Cu at the end", *_few_labels(5), 4, 0.7, 13),
            ("dear-guesses", "Cu capped at Cl, or swapped with it", K[:12, :12], y, 0.3, 2, 4),
            ("twins", "equal rows switched for ever", gram(line[[0, 1, 2, 2, 2]], 1.0), [-1, 1], 2, 1, 1),
            ("no-unlabeled", "an assumption that there are rows to guess", K[:4, :4], y, 2, 1, 0),
        ]
        return case_table("K y C unlabeled_cost positives", table)

    def fresh(self, random: np.random.Generator, hints: int = 0) -> Message:
        labelled, unlabeled = int(random.integers(2, 7)), int(random.integers(6, 16))
        X, y = two_clouds(random, labelled + unlabeled + hints)
        C = log_uniform(random, 0.3, 10)
        cost = C * float(random.choice([0.125, 0.25, 0.5, 2]))  # Never Cl, so that a swap shows.
        positives = random.integers(1, unlabeled)
        return message(K=any_gram(random, X), y=y[:labelled], C=C, unlabeled_cost=cost, positives=positives)

    def solve(self, problem: Any) -> Message:
        stage: Transduction = problem._replace(K=problem.K.dense_if_small(isqrt(CACHE_BYTES // 8)))
        fit = tsvm(*stage, solve=Resuming())
        return {"labels": fit.labels, "coef": fit.coef, "bias": fit.bias}

    def verify(self, problem: Any, reply: Fields, profile: Profile) -> Verdict:
        labels = reply.signs("labels", len(problem.K) - len(problem.y))
        coef = reply.array("coef", len(problem.K))
        return decide(self.equation, *problem.checks(labels, coef, reply.number("bias"), profile))

    def local_objective(self, problem: Any, reply: Fields, key: str = "coef") -> float:
        """Return (4.1) by its dual. In the primal, a large cost magnifies the error that a profile allows."""
        stage: Transduction = problem
        return tsvm_certificate(*stage, reply.signs("labels"), reply.array(key, None), 0.0).dual


class HintTSVMOperation(TSVMOperation):
    name, fields = "hinttsvm", f"{TSVMOperation.fields} hints hint_cost epsilon first_coef first_bias"
    equation = "(4.2) of Li et al. 2015"

    def problem(self, fields: Fields, K: Gram, weights: Array | float) -> Any:
        """Return the first stage, the whole of K, Ch and ε."""
        rows = np.arange(len(K) - fields.integer("hints", 0, len(K)))
        stage = super().problem(fields, K.on(rows), weights)
        return stage, K, fields.positive("hint_cost"), fields.number("epsilon", 0)

    def settings(self, random: np.random.Generator, y: Array) -> Message:
        hints = len(y) // 5
        request = super().settings(random, y[: len(y) - hints])
        return request | message(hints=hints, hint_cost=request["C"] / 2, epsilon=0.1)

    def cut(self, request: Message, rows: list[int]) -> Message:
        first_hint = row_count(request) - request["hints"]
        return super().cut(request, rows) | {"hints": sum(row >= first_hint for row in rows)}

    def named_cases(self) -> list[Case]:
        K, y = _few_labels(16)
        table = [
            ("cheap-hints", "Ch in place of Cu in the second stage", K, y, 4, 2, 6, 5, 0.1, 0.1),
            ("dear-hints", "labels switched again once the hints act", K, y, 4, 0.5, 4, 6, 8, 0.05),
            ("wide-tube", "ε dropped, or hints given guessed labels", K, y, 4, 1.5, 7, 5, 0.6, 0.5),
            ("no-hints", "an assumption that there are hints", K[:10, :10], y, 4, 1, 2, 0, 2, 0.1),
        ]
        return case_table("K y C unlabeled_cost positives hints hint_cost epsilon", table)

    def fresh(self, random: np.random.Generator, hints: int = 0) -> Message:
        hints = hints or int(random.integers(2, 6))
        request = super().fresh(random, hints)
        hint_cost = request["C"] * float(random.choice([0.0625, 0.4, 3]))  # Neither Cl nor Cu.
        return request | message(hints=hints, hint_cost=hint_cost, epsilon=log_uniform(random, 0.03, 0.5))

    def solve(self, problem: tuple[Transduction, Gram, float, float]) -> Message:
        stage, K, hint_cost, epsilon = problem
        first = tsvm(*stage, solve=Resuming())
        hint_costs = np.full(len(K) - len(stage.K), hint_cost)
        fit = hinttsvm(*stage._replace(K=K), hint_costs, epsilon, solve=Resuming())
        reply = {"labels": fit.labels, "first_coef": first.coef, "first_bias": first.bias}
        return reply | {"coef": fit.coef, "bias": fit.bias}

    def verify(self, problem: Any, reply: Fields, profile: Profile) -> Verdict:
        stage, K, hint_cost, epsilon = problem
        labels = reply.signs("labels", len(stage.K) - len(stage.y))
        first_coef = reply.array("first_coef", len(stage.K))
        first, first_limit = stage.checks(labels, first_coef, reply.number("first_bias"), profile)
        hinted = stage.with_labels(labels)._replace(K=K, hint_cost=hint_cost, epsilon=epsilon)
        second, limit = hinted.checks(reply.array("coef", len(K)), reply.number("bias"), profile)
        checks = [check._replace(name=f"stage 1 {check.name}") for check in first] + second
        return decide(self.equation, checks, doubt=max(first_limit, limit))

    def local_objective(self, problem: Any, reply: Fields, key: str = "first_coef") -> float:
        return super().local_objective(problem[0], reply, key)
