"""What any result gives a notebook, from its fields alone: a short `repr`, and a record."""

from collections.abc import Mapping, Sized
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

from capacitas.numerics.estimate import Quantity

_LONGEST_FIELD = 80


def repr_of(result: Any) -> str:
    """The class and its fields, without those that are empty or at their defaults. A long one is only named."""
    if not is_dataclass(result):
        return object.__repr__(result)
    values = ((it, getattr(result, it.name)) for it in fields(result) if it.repr)
    parts = [f"{it.name}={_briefly(value)}" for it, value in values if not _is_idle(it.name, value, it.default)]
    return f"{type(result).__name__}({', '.join(parts)})"


def _is_idle(name: str, value: object, default: object) -> bool:
    if isinstance(value, tuple | Mapping):
        return not value
    return name != "standing" and type(value) is type(default) and value == default


def _briefly(value: Any) -> str:
    if isinstance(value, Quantity):
        return "<{:.4g} ({:.4g} to {:.4g})>".format(*value)
    text = repr(value.value if isinstance(value, Enum) else value)
    if len(text) <= _LONGEST_FIELD or isinstance(value, str):
        return text
    if hasattr(value, "described"):
        return f"<{value.described}>"
    if isinstance(value, Sized):
        return f"<{len(value)} item{'' if len(value) == 1 else 's'}>"
    return f"<{type(value).__name__}>"


def record_from_fields(result: Any) -> dict[str, object]:
    """The machine, and each number or text among the fields and properties. One with an interval takes several."""
    from capacitas.report.records import machine_record

    record = machine_record(result.machine) if hasattr(result, "machine") else {}
    properties = [name for name, it in vars(type(result)).items() if isinstance(it, property)]
    for name in (*(it.name for it in fields(result)), *properties):
        if name in record or name.startswith("_"):
            continue
        value = getattr(result, name)
        if hasattr(value, "__float__") and (is_dataclass(value) or isinstance(value, tuple)):
            parts = value._asdict() if hasattr(value, "_asdict") else vars(value)
            record |= {name if part == "value" else f"{name}_{part}": it for part, it in parts.items() if _is_cell(it)}
        elif _is_cell(value) or name in ("notes", "references"):
            record[name] = value
    return record


def _is_cell(value: object) -> bool:
    return value is None or isinstance(value, str | int | float)
