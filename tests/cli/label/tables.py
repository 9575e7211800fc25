"""A table to label, and the answers in WORK as the csv module reads them."""

import csv
import math


def truth(row):
    return "high" if math.sin(row) > 0 else "low"


def write(name, rows, **dialect):
    with open(name, "w", newline="", encoding=dialect.pop("encoding", "utf-8")) as file:
        csv.writer(file, **dialect).writerows(rows)


def save(name, size, labels=()):
    labels = [*labels, *[""] * size]
    rows = [
        [f"r{row}", f"{math.sin(row):.4f}", f"{math.cos(3 * row):.4f}", labels[row]] for row in range(size)
    ]
    write(name, [["id", "a", "b", "label"], *rows])


def records(name="w.csv", encoding="utf-8", **dialect):
    with open(name, newline="", encoding=encoding) as file:
        return list(csv.DictReader(file, **dialect))


def answers(name="w.csv"):
    """Return each answer's row and label, in the order given."""
    numbered = [record for record in records(name) if record["refal_answer"]]
    numbered.sort(key=lambda record: int(record["refal_answer"]))
    return [(int(record["id"][1:]), record["label"]) for record in numbered]
