"""What to cite, as BibTeX."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass

from capacitas.references import CAPACITAS, Reference
from capacitas.report.spelling import in_latex, within_latex

_VERBATIM = ("author", "doi", "eprint")


def bibtex_of(found: object) -> str:
    """An entry for capacitas, and one for each `Reference` anywhere in a result or in its JSON document."""
    return "\n\n".join(map(_entry, dict.fromkeys([CAPACITAS, *_references_in(found)])))


def _references_in(found: object) -> Iterator[Reference]:
    if isinstance(found, Reference):
        yield found
    elif is_dataclass(found):
        yield from _references_in([getattr(found, it.name) for it in fields(found)])
    elif isinstance(found, Mapping | list | tuple):
        for part in found.values() if isinstance(found, Mapping) else found:
            yield from _references_in(part)


def _entry(reference: Reference) -> str:
    lines = [f"@{reference.kind}{{{reference.key},"]
    for name, text in reference.fields.items():
        value = text if name in _VERBATIM else in_latex(within_latex(text))
        # The second pair of braces keeps the capitals of names such as Gardner.
        lines.append(f"  {name} = {{{{{value}}}}}," if name == "title" else f"  {name} = {{{value}}},")
    return "\n".join([*lines, "}"])
