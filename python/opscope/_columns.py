"""Tables as the program sends them, column by column, and as Python's users want them."""

import importlib.util
import json
from typing import Any, Mapping, Optional, Sequence

Row = dict[str, Any]

_NON_FINITE = ("inf", "-inf", "nan")


class Column:
    """One column of one profile's rows. src/cli/column_encoding.h says what the three parts hold."""

    def __init__(self, items: bytearray, nulls: bytearray, values: bytearray) -> None:
        self._items: Any = memoryview(items)[:-1].cast(chr(items[-1]))
        self._nulls = nulls
        self._values = values

    def __reduce__(self) -> tuple[Any, ...]:
        return Column, (self._items.obj, self._nulls, self._values)

    def _distinct(self, unit: str) -> list[Any]:
        is_number = unit not in ("text", "symbol")
        return [float(one) if is_number and one in _NON_FINITE else one for one in json.loads(self._values)]

    def as_list(self, unit: str) -> list[Any]:
        items: list[Any] = self._items.tolist()
        if self._values:
            return list(map(self._distinct(unit).__getitem__, items))
        return [None if null else item for item, null in zip(items, self._nulls)] if self._nulls else items

    def as_array(self, unit: str) -> Any:
        import numpy

        items = numpy.asarray(self._items)
        if self._values:
            distinct = self._distinct(unit)
            if distinct == [None]:
                return numpy.empty(len(items), dtype=object)
            objects = numpy.empty(len(distinct), dtype=object)
            for index, value in enumerate(distinct):
                objects[index] = value
            return objects.take(items, mode="clip")
        numbers = items.astype(numpy.float64 if self._nulls or items.dtype.kind == "f" else numpy.int64)
        if self._nulls:
            numpy.putmask(numbers, numpy.frombuffer(self._nulls, dtype=bool), numpy.nan)
        return numbers


def installed_frames() -> Optional[str]:
    """The library that tables come in by default."""
    for library in ("pandas", "polars"):
        try:
            if importlib.util.find_spec(library) is not None:
                return library
        except ValueError:
            return library
    return None


class Columns:
    def __init__(self, heads: Sequence[Mapping[str, str]], for_pandas: bool = False) -> None:
        """With `for_pandas`, each column becomes an array as it comes, while the program encodes the next."""
        self._units = {head["name"]: head["unit"] for head in heads}
        self._pieces: list[Column] = []
        self._for_pandas = for_pandas
        self._arrays: dict[Column, Any] = {}  # The first frame takes them.

    def add(self, column: Column) -> None:
        """Each profile's columns come in turn."""
        if self._for_pandas:
            self._arrays[column] = column.as_array(list(self._units.values())[len(self._pieces) % len(self._units)])
        self._pieces.append(column)

    def _by_name(self) -> list[tuple[str, str, list[Column]]]:
        count = len(self._units)
        return [(name, unit, self._pieces[index::count]) for index, (name, unit) in enumerate(self._units.items())]

    def lists(self) -> dict[str, list[Any]]:
        return {
            name: [cell for piece in pieces for cell in piece.as_list(unit)] for name, unit, pieces in self._by_name()
        }

    def rows(self) -> list[Row]:
        return [dict(zip(self._units, cells)) for cells in zip(*self.lists().values())]

    def pandas(self) -> Any:
        import numpy
        import pandas

        series = {}
        for name, unit, pieces in self._by_name():
            arrays = [self._arrays.pop(one) if one in self._arrays else one.as_array(unit) for one in pieces]
            cells = arrays[0] if len(arrays) == 1 else numpy.concatenate(arrays or [numpy.empty(0, dtype=object)])
            series[name] = pandas.Series(cells, dtype=cells.dtype, copy=False)
            if cells.dtype == object and unit not in ("text", "symbol"):
                series[name] = pandas.Series(cells.tolist())
        return pandas.DataFrame(series, copy=False)

    def polars(self) -> Any:
        import polars

        return polars.DataFrame(self.lists(), strict=False)
