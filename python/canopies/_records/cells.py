"""A table as columns of text, and what its headings say of them."""

from __future__ import annotations

import re
import reprlib
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, TypeAlias

from .. import _core
from .._input import as_space, frames
from .._input.reader import as_container, cells_of, is_missing
from .._input.text import ANY_TEXT

MOST_COLUMNS = 64
#: The heading of a lone column.
LONE = ""

# Headings are searched in lower case, with a space between their words.
ID = re.compile(r"\b(id|uuid|guid|key|index)\b|^(row|rowid|unnamed 0|)$")
NAME = re.compile(
    r"name|\b(first|last|given|family|middle|contact$|title|nom|prénom|prenom|nombre|apellido|nome"
    r"|cognome|sobrenome)|naam|navn|namn|имя|фамилия|[姓名]|이름|성명"
)
BIRTH = re.compile(
    r"\b(dob|born|birth ?(date|day|year)|of birth|geburtsdatum|geboortedatum|nacimiento|naissance"
    r"|nascimento|nascita|рождения)\b|生年月日|出生日期|生日|생년월일"
)
CONTACT = re.compile(r"phone|surname|\b(tel|telefon\w*|mobile|e ?mail|last ?name)\b|电话|電話|전화")
#: With no heading that names the records, this many leading columns are taken to.
LEADING_NAMES = 3

Columns: TypeAlias = dict[str, list[str]]


class Cells(NamedTuple):
    """What the core takes. A set of columns is an integer with a bit for each."""

    texts: _core.Space
    width: int
    names: int
    births: int
    are_contacts: bool


def read_columns(records: Any, name: str) -> Columns:
    """The cells of a data frame, a column or a sequence, as text."""
    frame = frames.recognise(as_container(records, name))
    if frame is None or len(frame.shape) == 1:
        cells = cells_of(records, name)
        if any(hasattr(kind, "__iter__") for kind in set(map(type, cells)) if not _is_text(kind)):
            raise TypeError(
                f"{name} must be strings, a column or a data frame, got {reprlib.repr(records)}"
            )
        return {LONE: _as_texts(cells)}
    if not frame.shape[-1]:
        raise ValueError(f"{name} has no columns")
    return {str(column.name): _as_texts(column.to_list()) for column in frame.iter_columns()}


def _is_text(kind: type) -> bool:
    return issubclass(kind, str)


def _as_texts(cells: list[Any]) -> list[str]:
    return [cell if isinstance(cell, str) else _spell(cell) for cell in cells]


def _spell(cell: object) -> str:
    return "" if is_missing(cell) else str(cell).removesuffix(" 00:00:00")


def compared_headings(tables: Sequence[Columns], kept: Collection[str] = ()) -> list[str]:
    """All but those of row ids, which every pair of duplicates would disagree on."""

    def is_id(heading: str) -> bool:
        columns = [table[heading] for table in tables]
        is_named_so = heading not in kept and ID.search(_spaced(heading)) is not None
        return is_named_so and all(len(set(cells) - {""}) == len(cells) for cells in columns)

    headings = list(tables[0])
    return [heading for heading in headings if not is_id(heading)] or headings


def as_cells(tables: Sequence[Columns], headings: list[str], threads: int) -> Cells:
    """Those columns of the tables, each table below the last."""
    if len(headings) > MOST_COLUMNS:
        raise ValueError(
            f"there are {len(headings)} columns to compare, and the limit is {MOST_COLUMNS}; "
            "select those that identify a record"
        )
    texts = [text for heading in headings for table in tables for text in table[heading]]
    names, births, contacts = (
        as_set([h for h in headings if pattern.search(_spaced(h))], headings)
        for pattern in (NAME, BIRTH, CONTACT)
    )
    leading = as_set(headings[: 1 if names else LEADING_NAMES], headings)
    space = as_space(texts, ANY_TEXT, threads, "records")
    return Cells(space, len(headings), leading | names | births, births, bool(births | contacts))


def as_set(chosen: Collection[str], headings: list[str]) -> int:
    return sum(1 << at for at, heading in enumerate(headings) if heading in chosen)


def _spaced(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower()))
