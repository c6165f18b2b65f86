"""Users' text where not every character can be shown: in LaTeX, or in ASCII."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import count, groupby

from capacitas.references import Reference
from capacitas.text import grouped, printable

_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "<": "$<$", ">": "$>$", "|": "$|$"}
    | {"𝐾": "$K$", "∞": r"$\infty$", "†": r"$^\dagger$", "‡": r"$^\ddagger$"}
    | {"±": r"$\pm$", '"': r"\texttt{\char34}"}
)
# What pylatexenc may write. Its other commands need a package, or a font encoding that a plain article lacks.
_PLAIN_COMMANDS = (
    "[cHruvi]|[oOlL]|ss|ae|AE|oe|OE|ensuremath|acute|ddot|[lg]eq|infty|text(e[mn]dash|mu|degree|times|[a-z]+superior)"
)
_PLAIN_LATEX = re.compile(rf"""([^\\]|\\[`'^"~=.]|\\({_PLAIN_COMMANDS})\b)+""")
# pylatexenc gives these the wrong accent.
_LATEX_CORRECTIONS = {"ű": r"\H{u}", "Ű": r"\H{U}"}


class Cited(str):
    """A cell that names sources by their labels, and in LaTeX cites them by their `keys`."""

    keys: tuple[str, ...]

    @classmethod
    def of(cls, sources: Sequence[Reference]) -> "Cited":
        """The cell for these sources."""
        cell = cls(", ".join(dict.fromkeys(it.label for it in sources)))
        cell.keys = tuple(it.key for it in sources)
        return cell


def transliterated(text: str) -> str:
    """`text` in ASCII, for where its own characters cannot be shown; as code points if it has no such spelling."""
    from anyascii import anyascii

    return anyascii(text).strip() or "".join(f"[U+{ord(it):04X}]" for it in text)


def distinct(names: Sequence[str], stand_ins: Sequence[str]) -> list[str]:
    """The `stand_ins`, numbered where different names share one. A name that stands for itself is left alone."""
    sharing = grouped(set(zip(stand_ins, names, strict=True)))
    chosen: dict[str, str] = {}
    taken = set(stand_ins)
    for name, stand_in in dict(zip(names, stand_ins, strict=True)).items():
        chosen[name] = stand_in
        if name != stand_in and len(sharing[stand_in]) > 1:
            chosen[name] = next(it for number in count(1) if (it := f"{stand_in} ({number})") not in taken)
            taken.add(chosen[name])
    return [chosen[name] for name in names]


def within_latex(text: str) -> str:
    """`text`, with the characters that a plain article cannot set spelt in ASCII."""
    runs = groupby(printable(unicodedata.normalize("NFC", text)), lambda it: _latex_for(it) is not None)
    return "".join("".join(run) if is_known else transliterated("".join(run)) for is_known, run in runs)


def in_latex(text: str) -> str:
    """The LaTeX that prints `text`, which has been through `within_latex`."""
    escaped = "".join(_latex_for(it) or "" for it in text)
    # TeX would join these pairs into a dash, a quotation mark or a Spanish sign, and inner spaces into one.
    return re.sub(r"(?<=-)(?=-)|(?<=[!?`])(?=`)|(?<=')(?=')|(?<= )(?= +\S)", "{}", escaped)


def _latex_for(character: str) -> str | None:
    if character.isascii() or ord(character) in _LATEX_ESCAPES:
        return character.translate(_LATEX_ESCAPES)
    from pylatexenc.latexencode import get_builtin_uni2latex_dict  # type: ignore[import-untyped]

    code = _LATEX_CORRECTIONS.get(character) or get_builtin_uni2latex_dict().get(ord(character), "")
    is_greek = "Α" <= character <= "ώ" and code.startswith(r"\ensuremath")
    # A code without a command is a mere look-alike, which `distinct` must see as the letter that it prints.
    return f"{{{code}}}" if "\\" in code and (is_greek or _PLAIN_LATEX.fullmatch(code)) else None
