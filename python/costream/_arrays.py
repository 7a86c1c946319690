"""How tokens and `extern` variables look in NumPy, and which arrays are taken for them."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def parse_type(description: bytes) -> np.dtype[Any]:
    """Reads a `costream_variable.type`."""

    def build(part: str | list[Any] | dict[str, Any]) -> np.dtype[Any]:
        if isinstance(part, str):
            return np.dtype(part)
        if isinstance(part, list):
            element = build(part[0])
            return np.dtype((element.base, (part[1], *element.shape)))
        fields: Any = part | {"formats": [build(field) for field in part["formats"]]}
        return np.dtype(fields)

    return build(json.loads(description))


def _scalars(kind: np.dtype[Any]) -> Iterator[np.dtype[Any]]:
    if kind.base.names is None:
        yield kind.base
    for name in kind.base.names or ():
        yield from _scalars(kind.base[name])


def _convert(value: ArrayLike, kind: np.dtype[Any], what: str) -> Array:
    """Floats may round, but nothing else may change."""
    if kind.names is not None:
        return _convert_structures(value, kind, what)
    given = np.asarray(value)
    if given.size and given.dtype.kind not in ("biuf" if kind.kind == "f" else "biu"):
        raise TypeError(f"{what} holds {kind}, not {given.dtype}")
    converted = given.astype(kind, order="C")
    if kind.kind != "f" and given.size:
        limits = np.iinfo(kind)
        if int(given.min()) < limits.min or int(given.max()) > limits.max:
            raise ValueError(f"{what} holds {kind}, from {limits.min} to {limits.max}")
    return converted


def _convert_structures(value: object, kind: np.dtype[Any], what: str) -> Array:
    """Goes field by field: NumPy would truncate floats, and copy a lone number to every field."""
    names = kind.names or ()
    if isinstance(value, (np.ndarray, np.void)):
        if value.dtype == kind:
            return np.array(value, order="C")
        value = value.tolist()
    if isinstance(value, list):
        return np.array([_convert_structures(item, kind, what) for item in value], kind)
    if not isinstance(value, tuple) or len(value) != len(names):
        raise TypeError(f"{what} takes a tuple for each ({', '.join(names)}), not {value!r}")
    fields = (as_value(name, kind[name], part) for name, part in zip(names, value, strict=True))
    return np.array(tuple(fields), kind)


def as_value(name: str, kind: np.dtype[Any], value: ArrayLike) -> Array:
    """The bytes of an `extern` variable, or of a field."""
    array = _convert(value, kind.base, repr(name))
    if array.shape != kind.shape:
        raise ValueError(f"{name!r} has the shape {kind.shape}, not {array.shape}")
    return array


class Port:
    """An array of n tokens has the type `dtype` and the shape `(n, *shape)`."""

    def __init__(self, name: str, token: np.dtype[Any]) -> None:
        self.name = name
        #: A structured type, with the program's own field names.
        self.token = token
        self.dtype = token
        self.shape: tuple[int, ...] = ()
        if len(scalars := set(_scalars(token))) == 1:
            self.dtype = scalars.pop()
            count = token.itemsize // self.dtype.itemsize
            self.shape = (count,) if count > 1 else ()

    def __repr__(self) -> str:
        return f"<port {self.name!r}: {self._describe()}>"

    def _describe(self) -> str:
        shape = f"(n, {self.shape[0]})" if self.shape else "(n,)"
        return f"{self.dtype} with the shape {shape}"

    def _holds_whole_tokens(self, kind: np.dtype[Any]) -> bool:
        is_pair = self.shape == (2,) and self.dtype.kind == "f"
        return kind == self.token or (is_pair and kind == np.dtype(f"c{self.token.itemsize}"))

    def accept(self, tokens: ArrayLike) -> Array:
        """`tokens` as C lays them out. An array is never converted: that would be a hidden pass."""
        if isinstance(tokens, (list, tuple, range)):
            array = _convert(tokens, self.dtype, f"the port {self.name!r}")
            array = array if len(array) else array.reshape(0, *self.shape)
        else:
            array = np.asarray(tokens)
        if array.dtype == self.dtype:
            shape = self.shape
        elif self._holds_whole_tokens(array.dtype):
            shape = ()
        else:
            raise TypeError(
                f"the port {self.name!r} takes {self._describe()}, not {array.dtype}; "
                "convert the array with astype()"
            )
        if array.ndim == 0 or array.shape[1:] != shape:
            advice = f"reshape(-1, {shape[0]})" if shape else "ravel()"
            raise ValueError(
                f"the port {self.name!r} takes {self._describe()}, not {array.shape}; "
                f"if its numbers are in the stream's order, use {advice}"
            )
        return np.ascontiguousarray(array)
