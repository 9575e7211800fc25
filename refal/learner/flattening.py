"""An object as JSON values and named arrays, and back, by the type hints of its class.

The hints alone say which class is built: nothing that is read can name one. So the names of the fields are
part of the format of an exported model. An array is named by its path of fields, and JSON holds that name.
"""

import math
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Any, TypeAlias, Union, get_args, get_origin, get_type_hints

import numpy as np
import scipy
from numpy.typing import NDArray

from .._numerics.arrays import Array, Indices, Matrix
from ..strategies.default.points import Points
from ..tables.text import Keys

Arrays: TypeAlias = dict[str, NDArray[Any]]

SCALARS = (NoneType, bool, int, float, str)
STORED_TYPES: dict[Any, str] = {Array: "<f8", Indices: "<i8", Keys: "<u8"}
SPARSE = {"data": Array, "indices": Indices, "indptr": Indices, "shape": tuple[int, ...]}


def flatten(value: Any, hint: Any, name: str, arrays: Arrays) -> Any:
    """Return the value as JSON can hold it, and add its arrays to `arrays`."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, SCALARS):
        return float(value) if hint is float else value  # type: ignore[arg-type]
    hint = _without_none(hint)
    if isinstance(value, np.ndarray):
        arrays[name] = value.astype(STORED_TYPES[Array if hint is Matrix else hint], copy=False)
        return name
    if get_origin(hint) is tuple:
        return [flatten(item, get_args(hint)[0], f"{name}.{i}", arrays) for i, item in enumerate(value)]
    if hint is Matrix:
        value = scipy.sparse.csr_array(value)
    fields = _fields(hint, value)
    entries = value if isinstance(value, dict) else {key: getattr(value, key) for key in fields}
    return {key: flatten(entries[key], inner, f"{name}.{key}", arrays) for key, inner in fields.items()}


def rebuild(plain: Any, hint: Any, name: str, arrays: Arrays) -> Any:
    """Undo `flatten`. Raise a `ValueError` for whatever does not fit the hints, or is not finite."""
    if type(plain) in (get_args(hint) if _is_union(hint) else [hint]) and isinstance(plain, SCALARS):
        if isinstance(plain, float) and not math.isfinite(plain):
            raise ValueError(f"{name} is not finite")
        return plain
    hint = _without_none(hint)
    if plain == name and (hint is Matrix or hint in STORED_TYPES):
        return _array(arrays, name, STORED_TYPES[Array if hint is Matrix else hint])
    if isinstance(plain, list) and get_origin(hint) is tuple:
        return tuple(rebuild(item, get_args(hint)[0], f"{name}.{i}", arrays) for i, item in enumerate(plain))
    has_fields = hint not in (*SCALARS, *STORED_TYPES) and get_origin(hint) is not tuple
    if not (has_fields and isinstance(plain, dict)):
        raise ValueError(f"{name} has the wrong type")
    fields = _fields(hint, plain)
    if odd := fields.keys() ^ plain.keys():
        raise ValueError(f"{name}.{min(odd)} is {'missing' if min(odd) in fields else 'unknown'}")
    values = {key: rebuild(plain[key], inner, f"{name}.{key}", arrays) for key, inner in fields.items()}
    return _built(hint, values)


def _is_union(hint: Any) -> bool:
    return get_origin(hint) in (Union, UnionType)


def _without_none(hint: Any) -> Any:
    """A union is of scalars, or of one other type and None."""
    return next(each for each in get_args(hint) if each is not NoneType) if _is_union(hint) else hint


def _fields(hint: Any, value: Any) -> Mapping[str, Any]:
    """Return the hint of each field, or of each entry of a dict."""
    if hint is Points:
        return dict.fromkeys(value, Matrix)
    if get_origin(hint) is dict:
        return dict.fromkeys(value, get_args(hint)[1])
    return SPARSE if hint is Matrix else get_type_hints(hint)


def _array(arrays: Arrays, name: str, stored_type: str) -> NDArray[Any]:
    if name not in arrays:
        raise ValueError(f"{name} is missing")
    array = arrays[name]
    if array.dtype != stored_type:
        raise ValueError(f"{name} holds {array.dtype}, not {np.dtype(stored_type)}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} is not finite")
    return array


def _built(hint: Any, values: dict[str, Any]) -> Any:
    if hint is Matrix:
        matrix = scipy.sparse.csr_array(
            (values["data"], values["indices"], values["indptr"]), values["shape"]
        )
        matrix.check_format(full_check=True)  # scipy's products trust the indices.
        return matrix
    if get_origin(hint) is dict or issubclass(hint, dict | tuple):
        return hint(**values)
    built = object.__new__(hint)  # Its constructor may be the one that learns these values.
    vars(built).update(values)
    return built
