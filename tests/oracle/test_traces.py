"""Each trace is replayed from its input alone, and every choice in it must be clear of a tie."""

import numpy as np
import pytest

from refal.oracle.cases import traces
from refal.oracle.protocol import decode, encode
from validation.ports.transductive import by_pairs

TRACES = decode(encode(traces()).encode())
CLEAR = 1e-5


def clear_best(values):
    runner_up, best = np.sort(values)[-2:]
    assert best - runner_up > CLEAR
    return values.argmax()


def clear_order(values):
    assert (np.diff(np.sort(values)) > CLEAR).all()
    return np.argsort(-values)


@pytest.mark.parametrize("trace", TRACES["smo"])
def test_textbook_smo_takes_the_same_steps(trace):
    K, t, lo, hi, beta = (np.array(trace["input"][key]) for key in ("K", "t", "lo", "hi", "start"))
    assert len(trace["steps"]) >= 6
    for step in [*trace["steps"], None]:
        r = t - K @ beta
        top, bottom = r[beta < hi].max(), r[beta > lo].min()
        if step is None:
            break
        assert step["violation"] == pytest.approx(top - bottom, abs=1e-12)
        assert top - bottom > trace["input"]["tolerance"] + CLEAR
        i = clear_best(np.where(beta < hi, r, -np.inf))
        eta = np.maximum(K[i, i] + K.diagonal() - 2 * K[i], 1e-12 * K.diagonal().max())
        j = clear_best(np.where(beta > lo, (r[i] - r) / np.sqrt(eta), -np.inf))
        sizes = np.array([(r[i] - r[j]) / eta[j], hi[i] - beta[i], beta[j] - lo[j]])
        shortest = clear_best(-sizes)
        beta[i] = hi[i] if shortest == 1 else beta[i] + sizes[shortest]
        beta[j] = lo[j] if shortest == 2 else beta[j] - sizes[shortest]
        assert (step["i"], step["j"]) == (i, j)
        assert [step["size"], *step["beta"]] == pytest.approx([sizes[shortest], *beta], abs=1e-12)
    assert top - bottom < trace["input"]["tolerance"] - CLEAR
    assert trace["bias_interval"] == pytest.approx([top, bottom], abs=1e-12)


def train(K, signs, costs):
    coef, bias = by_pairs(K, signs, signs, costs)
    assert ((np.abs(coef) > CLEAR) & (np.abs(coef) < costs - CLEAR)).any()  # A free row fixes the bias.
    return coef, bias


@pytest.mark.parametrize("trace", TRACES["label_switching"])
def test_label_switching_takes_the_same_steps(trace):
    given = trace["input"]
    K, y, Cu, positives = (
        np.array(given["K"]),
        np.array(given["y"]),
        given["unlabeled_cost"],
        given["positives"],
    )
    n, costs = len(y), np.full(len(y), given["C"])
    coef, bias = train(K[:n, :n], y, costs)
    labels = -np.ones(len(K) - n)
    labels[clear_order(K[n:, :n] @ coef)[:positives]] = 1
    level, finished = np.array([1e-5 * positives / (len(labels) - positives), 1e-5]), False
    for step in trace["steps"]:
        assert not finished
        plus, minus = np.minimum(level, Cu)
        signs, bounds = np.append(y, labels), np.append(costs, np.where(labels > 0, plus, minus))
        coef, bias = train(K, signs, bounds)
        slack = 1 - signs * (K @ coef + bias)
        objective, slack = coef @ K @ coef / 2 + bounds @ np.maximum(slack, 0), slack[n:]
        # A free row has a slack of 0, so it is only clear of a tie if it could not be switched anyway.
        assert slack.max() < 2 - CLEAR
        sides = [np.flatnonzero((labels == sign) & (slack > CLEAR)) for sign in (1, -1)]
        pairs = list(zip(*(rows[clear_order(slack[rows])].tolist() for rows in sides), strict=False))
        assert all(abs(slack[[*pair]].sum() - 2.0001) > CLEAR for pair in pairs)
        pairs = [[*pair] for pair in pairs if slack[[*pair]].sum() > 2.0001][: given["switches"]]
        assert (step["labels"], step["pairs"]) == (labels.tolist(), pairs)
        assert [step["positive_cost"], step["negative_cost"]] == pytest.approx([plus, minus])
        assert [step["objective"], step["bias"], *step["coef"]] == pytest.approx(
            [objective, bias, *coef], abs=1e-6
        )
        if pairs:
            labels[pairs] *= -1
        else:
            finished, level = plus == minus == Cu, 2 * level
    assert finished


def test_the_traces_tell_single_from_multiple_switching():
    single, multiple = ([len(step["pairs"]) for step in t["steps"]] for t in TRACES["label_switching"])
    assert max(single) == 1 < max(multiple)
