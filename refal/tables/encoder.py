"""From columns to features."""

from .._numerics.arrays import Mask, Matrix
from ..errors import InputError
from .columns import IDENTIFIER, Numbers, classify, encode, listed
from .numbers import NumberReader
from .sheet import Sheet
from .table import Feature, Layout


def own_features(
    sheet: Sheet, layout: Layout, columns: list[int], roles: dict[int, str], pool: Mask
) -> tuple[Matrix, list[str]]:
    reasons = {"id": IDENTIFIER, "ignore": "--ignore"}
    numeric = [i for i in columns if roles.get(i) in (None, "numbers")]
    numbers = NumberReader(sheet, numeric, layout.options.decimal)
    found: list[tuple[Feature, int, Numbers]] = []
    for column in columns:
        role = roles.get(column)
        if role in reasons:
            layout.left_out[sheet.title(column)] = reasons[role]
        elif isinstance(feature := classify(sheet, column, values := numbers(column), role, pool), Feature):
            found.append((feature, column, values))
        elif feature != "empty" or sheet.header[column].strip():
            layout.left_out[sheet.title(column)] = feature
    layout.features, layout.decimal = [feature for feature, *_ in found], numbers.mark
    left_out = listed([f"{name} ({reason})" for name, reason in layout.left_out.items()], 40)
    if not found:
        remedy = "separate its columns by commas, semicolons or tabs"
        if left_out:
            remedy = f"left out are {left_out}. Name one with --numbers or --categories"
        raise InputError(f"{sheet.name} has no features; {remedy}, or give --features")
    X, notes = encode(sheet, found)
    return X, [*notes, f"Left out: {left_out}."] if left_out else notes


def like_first(sheet: Sheet, layout: Layout) -> tuple[Matrix, list[str]]:
    columns = []
    for feature in layout.features:
        if (column := sheet.find(feature.name)) is None:
            raise InputError(
                f"{sheet.name} has no column {feature.name!r}; add it, or leave it out of both with --ignore"
            )
        columns.append((feature, column))
    numeric = [column for feature, column in columns if feature.levels is None]
    numbers = NumberReader(sheet, numeric, layout.options.decimal)
    layout.decimal = numbers.mark
    return encode(sheet, [(feature, column, numbers(column)) for feature, column in columns])
