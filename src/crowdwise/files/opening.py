"""Opening whatever the user gave. A file's format is told from its content, not from its name."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from crowdwise.core.errors import InputError
from crowdwise.files import contents, limits
from crowdwise.files.formats import excel, objects, parquet, records
from crowdwise.files.formats.delimited import read_delimited
from crowdwise.files.table import Table, shown


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def read_table(data: Any, *, encoding: str | None = None) -> pl.DataFrame:
    """Any table. Cells of text files and workbooks are text as written, and null where empty."""
    return as_plain(open_table(data, encoding).frame)


def as_plain(frame: pl.DataFrame) -> pl.DataFrame:
    """With the columns that are held as categories turned back into text."""
    return pl.DataFrame([c.cast(pl.String) if is_text(c) else c for c in frame])


def is_text(cells: pl.Series) -> bool:
    return cells.dtype in (pl.String, pl.Categorical, pl.Enum)


def open_tables(data: Any, encoding: str | None = None) -> list[Table]:
    """A table for each path."""
    if isinstance(data, list | tuple) and data and all(map(is_path, data)):
        return [open_table(path, encoding) for path in data]
    return [open_table(data, encoding)]


def open_table(data: Any, encoding: str | None = None) -> Table:
    table = _of_path(Path(data), encoding) if is_path(data) else _of_object(data)
    if table.frame.is_empty():
        raise InputError(f"{table.name} has no rows of data. It needs at least one.")
    for column in table.frame:
        if column.dtype == pl.String:
            longest: Any = column.str.len_bytes().max()
            limits.CELL_LENGTH.check(longest or 0, f"{table.name}, column {shown(column.name)}")
    return table


def _of_object(data: Any) -> Table:
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return objects.table_of_polars(data.collect() if isinstance(data, pl.LazyFrame) else data)
    if objects.is_pandas(data, "DataFrame"):
        return objects.table_of_pandas(data)
    if isinstance(data, Mapping):
        return records.table_of_json({str(key): _listed(data[key]) for key in data}, "The mapping")
    if isinstance(data, list | tuple) and all(isinstance(row, dict) for row in data):
        return records.table_of_json(list(data), "The list")
    return objects.table_of_matrix(data)


def _listed(cells: Any) -> Any:
    if isinstance(cells, Mapping):
        return {str(key): cell for key, cell in cells.items()}
    return list(cells) if hasattr(cells, "__len__") and not isinstance(cells, str) else cells


def _of_path(path: Path, encoding: str | None) -> Table:
    name = "Standard input" if str(path) == "-" else str(path)
    if path.is_file() and contents.read_bytes(path, 4) == parquet.PARQUET:
        return parquet.read_parquet(path, name)
    data = contents.read_bytes(path)
    if data.startswith(contents.GZIP):
        data = contents.gunzip(data, name)
    if data.startswith(parquet.PARQUET):
        return parquet.read_parquet(data, name)
    if data.startswith(contents.ZIP):
        excel.check_workbook(contents.open_zip(data, name), name)
    if data.startswith((contents.ZIP, excel.OLD_EXCEL)):
        return excel.read_excel(data, name)
    data, notices = contents.as_utf8(data, name, encoding)
    if records.looks_like_json(data):
        return records.table_of_json(records.parse_json(data, name), name).noting(*notices)
    return read_delimited(data, name).noting(*notices)
