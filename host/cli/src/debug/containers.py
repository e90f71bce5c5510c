"""Lets gdb show and index libc++'s vectors and strings, without a call into the program."""

import re
from collections.abc import Iterator
from typing import Any

import gdb  # type: ignore[import-untyped]
import gdb.xmethod  # type: ignore[import-untyped]

VECTOR = re.compile(r"std::\w+::vector<(?!bool,)")
STRING = re.compile(r"std::\w+::basic_string<char,")


def name_of(kind: Any) -> str:
    return kind.strip_typedefs().tag or ""


def items_of(container: Any) -> tuple[Any, int]:
    """A pointer to the first, and how many there are."""
    if VECTOR.match(name_of(container.type)):
        return container["__begin_"], int(container["__end_"] - container["__begin_"])
    short, long = container["__rep_"]["__s"], container["__rep_"]["__l"]
    if short["__is_long_"]:
        return long["__data_"], int(long["__size_"])
    return short["__data_"][0].address, int(short["__size_"])


class Vector:
    def __init__(self, value: Any) -> None:
        self.first, self.length = items_of(value)

    def to_string(self) -> str:
        return f"std::vector of length {self.length}"

    def children(self) -> Iterator[tuple[str, Any]]:
        return ((f"[{index}]", self.first[index]) for index in range(self.length))

    def display_hint(self) -> str:
        return "array"


class String:
    def __init__(self, value: Any) -> None:
        self.first, self.length = items_of(value)

    def to_string(self) -> Any:
        return self.first.lazy_string(length=self.length)

    def display_hint(self) -> str:
        return "string"


def printer_of(value: Any) -> Vector | String | None:
    name = name_of(value.type)
    return (
        Vector(value)
        if VECTOR.match(name)
        else String(value)
        if STRING.match(name)
        else None
    )


class Method(gdb.xmethod.XMethodWorker):  # type: ignore[misc]
    """`size` or `operator[]`."""

    def __init__(self, container: Any, name: str) -> None:
        self.item, self.is_size = container.template_argument(0), name == "size"

    def get_arg_types(self) -> Any:
        return None if self.is_size else gdb.lookup_type("unsigned long")

    def get_result_type(self, *_: Any) -> Any:
        return gdb.lookup_type("unsigned long") if self.is_size else self.item

    def __call__(self, this: Any, *index: Any) -> Any:
        first, length = items_of(this.dereference())
        return length if self.is_size else first[index[0]]


class Methods(gdb.xmethod.XMethodMatcher):  # type: ignore[misc]
    def match(self, container: Any, name: str) -> Method | None:
        is_known = VECTOR.match(name_of(container)) or STRING.match(name_of(container))
        return (
            Method(container, name)
            if is_known and name in ("size", "operator[]")
            else None
        )


gdb.pretty_printers.append(printer_of)
gdb.xmethod.register_xmethod_matcher(None, Methods("libc++"))
