"""A port made of private copies of the papers' modules, so that a mutant never reaches the judges."""

import ast
import builtins
import importlib
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

import refal
from refal.oracle.protocol import Message

from .faults import HOOK

MODULES = (  # Each imports only earlier ones.
    *("plain_kernels", "smo", "hintsvm", "tsvm", "alhs", "klr", "fisher"),
    *("iwal.probability", "iwal.stumps", "iwal.stream"),
)


class NoCertificate:
    """Stands in for a certificate, which a port does not have."""

    resolution = 0.0

    def __init__(self, *_: Any) -> None:
        pass

    def require(self) -> "NoCertificate":
        return self


def _unchecked(value: Any, *_: Any, **__: Any) -> Any:
    return value


UNCHECKED: dict[str, Any] = {
    **dict.fromkeys(("hintsvm_certificate", "tsvm_certificate", "klr_certificate"), NoCertificate),
    **dict.fromkeys(("check_problem", "check_costs", "check_number", "check_count"), _unchecked),
    "in_two_stages": NoCertificate,
}


def source(module: str) -> str:
    """Return the text of one of refal's modules."""
    return (Path(refal.__file__).parent / f"{module.replace('.', '/')}.py").read_text("utf-8")


@cache
def _compiled(module: str) -> CodeType:
    return compile(source(module), module, "exec")


class Port:
    """Answers requests, whose lists are given as arrays. `trees` replace the source of some modules."""

    def __init__(
        self, trees: Mapping[str, ast.Module], hook: Callable[[str, Any], Any] | None = None
    ) -> None:
        self.modules: dict[str, Any] = {}
        for name in MODULES:
            module = ModuleType(f"refal.{name}")
            vars(module).update({HOOK: hook, "__builtins__": vars(builtins) | {"__import__": self._import}})
            module.__package__ = module.__name__.rpartition(".")[0]
            exec(compile(trees[name], name, "exec") if name in trees else _compiled(name), vars(module))
            vars(module).update(UNCHECKED)
            self.modules[name] = module

    def _import(self, name: str, scope: Any = None, _: Any = None, names: Any = (), level: int = 0) -> Any:
        """Import as usual, but take the papers' modules from this port."""
        if not level:
            return builtins.__import__(name, fromlist=names)
        if not name:
            return SimpleNamespace(**self.modules)
        real = importlib.import_module("." * level + name, scope["__package__"])
        return self.modules.get(real.__name__.removeprefix("refal."), real)

    def kernel(self, request: Message) -> Message:
        kernels = self.modules["plain_kernels"]
        settings = {key: request[key] for key in ("kernel", "gamma", "degree", "coef0") if key in request}
        return {"K": kernels.KernelChoice(**settings).function(request["X"])(request["X"], request["Z"])}

    def svm(self, request: Message) -> Message:
        fit = self.modules["hintsvm"].svm(*_labelled(request))
        return {"coef": fit.coef, "bias": fit.bias}

    def hintsvm(self, request: Message) -> Message:
        hint_costs = np.full(len(request["K"]) - len(request["y"]), float(request["hint_cost"]))
        fit = self.modules["hintsvm"].hintsvm(*_labelled(request), hint_costs, float(request["epsilon"]))
        return {"coef": fit.coef, "bias": fit.bias}

    def tsvm(self, request: Message) -> Message:
        fit = self.modules["tsvm"].tsvm(*_transductive(request))
        return {"labels": fit.labels, "coef": fit.coef, "bias": fit.bias}

    def hinttsvm(self, request: Message) -> Message:
        rows = len(request["K"]) - request["hints"]
        first = self.tsvm(request | {"K": request["K"][:rows, :rows]})
        hint_costs = np.full(request["hints"], float(request["hint_cost"]))
        fit = self.modules["tsvm"].hinttsvm(*_transductive(request), hint_costs, float(request["epsilon"]))
        reply = {"labels": fit.labels, "coef": fit.coef, "bias": fit.bias}
        return reply | {"first_coef": first["coef"], "first_bias": first["bias"]}

    def alhs(self, request: Message) -> Message:
        alhs, K = self.modules["alhs"], request["K"]
        settings = {key: float(request[key]) for key in ("hint_cost", "hint_decay", "epsilon")}
        sampling = alhs.HintSampling(**settings, min_hint_cost=0.0)
        pool = SimpleNamespace(size=len(K), X=np.arange(len(K)), classes=[-1, 1], round=0)
        pool.labelled = request["labelled"].astype(np.intp)
        pool.K = lambda rows, columns: K[np.ix_(rows, columns)]
        pool.gram = lambda rows: pool.K(rows, rows)
        pool.random = lambda: np.random.default_rng(0)
        rounds: list[Message] = []

        def machine(gram: Any, pool: Any, drawn: Any, C: float) -> Any:
            """Fit with the request's hints in place of those drawn, and record the model."""
            hints = [row for row in request["hints"][len(rounds)] if row not in pool.labelled]
            rows, fit = alhs.hint_svm(gram, pool, drawn._replace(rows=np.array(hints, np.intp)), C)
            rounds.append({"coef": fit.coef, "bias": fit.bias})
            return rows, fit

        for _ in request["hints"]:
            pool.round += 1
            pool.unlabelled = np.setdiff1d(pool.X, pool.labelled)
            pool.codes = (request["y"][pool.labelled] > 0).astype(np.intp)
            query = alhs._round(pool, sampling, request["C"], machine)
            rounds[-1]["query"] = query
            pool.labelled = np.append(pool.labelled, query)
        return {"rounds": rounds}

    def klr(self, request: Message) -> Message:
        klr, K, y = self.modules["klr"], request["K"], request["y"]
        coef, bias, _ = klr.klr(K, y, np.ones(len(y)), request["penalty"], request["fit_intercept"])
        return {"coef": coef, "bias": bias, "probabilities": klr.probabilities(K @ coef + bias)[:, 1]}

    def fisher_trace(self, request: Message) -> Message:
        return {"value": self.modules["fisher"].trace_objective(*_batch(request), request["k"])}

    def fisher_surrogate(self, request: Message) -> Message:
        return {"value": self.modules["fisher"].surrogate(*_batch(request))}

    def greedy_surrogate(self, request: Message, objective: str = "surrogate") -> Message:
        pool = request["Z"], request["w"], request["k"], float(request["ridge"])
        selection = self.modules["fisher"].greedy(*pool, objective)
        return {"rows": selection.rows, "gains": selection.gains}

    def greedy_trace(self, request: Message) -> Message:
        return self.greedy_surrogate(request, "trace")

    def iwal(self, request: Message) -> Message:
        stumps = self.modules["iwal.stumps"].Stumps(request["cuts"])
        stream = self.modules["iwal.stream"].Stream(stumps, float(request["c0"]))
        decisions = []
        for x, label, draw in zip(request["X"], request["y"], request["draws"], strict=True):
            decisions.append(stream.offer(x, draw))
            if decisions[-1].ask:
                stream.tell(label)
        asks, probabilities, gaps, _ = zip(*decisions, strict=True)
        return {"gaps": gaps, "probabilities": probabilities, "asked": np.flatnonzero(asks)}


def _labelled(request: Message) -> tuple[Any, ...]:
    return request["K"], request["y"], np.full(len(request["y"]), float(request["C"]))


def _transductive(request: Message) -> tuple[Any, ...]:
    return *_labelled(request), float(request["unlabeled_cost"]), request["positives"]


def _batch(request: Message) -> tuple[Any, ...]:
    return request["Z"], request["w"], request["batch"].astype(np.intp), float(request["ridge"])
