"""Users' text in a figure: shown as typed in an installed font that has its glyphs, or else spelt in ASCII."""

import re
import sys
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.text import Text

from capacitas.report.spelling import distinct, transliterated
from capacitas.text import printable

_LONGEST_NAME = 30
# Before 3.11 matplotlib neither joins letters nor writes from right to left.
_CAN_SHAPE = matplotlib.__version_info__ >= (3, 11)
# The Last Resort font has a box for every character, and matplotlib draws no glyph that is made of colours.
_UNUSABLE_FONT = re.compile("Last ?Resort|Color")
_TEX_MARKUP = re.compile(r"[^ -~\n]|[\\$_^%&#{}~<>|]")


def lettered_names(names: Sequence[str]) -> tuple[list[str], dict[str, Any]]:
    """Short labels that all differ, and the text properties to draw them with."""
    whole = [printable(unicodedata.normalize("NFC", name)) for name in names]
    spell, properties = _lettering_for(whole)
    spelt = list(map(spell, whole))
    labels = distinct(names, [it if len(it) <= _LONGEST_NAME else "…" + it[1 - _LONGEST_NAME :] for it in spelt])
    _announce({name: label for name, it, label in zip(whole, spelt, labels, strict=True) if it != name})
    # A name that starts in Arabic or Hebrew would otherwise have its suffix set first.
    return ["\N{LEFT-TO-RIGHT MARK}" + it if any(map(_runs_leftwards, it)) else it for it in labels], properties


def make_legible(artists: Sequence[Text]) -> None:
    """The same for titles and legends, which may hold the name of a user's function."""
    texts = ["\n".join(map(printable, it.get_text().split("\n"))) for it in artists]
    spell, properties = _lettering_for(texts)
    _announce({word: spell(word) for text in texts for word in re.findall(r"[^\s(),]+", text) if spell(word) != word})
    for artist, label in zip(artists, distinct(texts, list(map(spell, texts))), strict=True):
        if label != artist.get_text() or _TEX_MARKUP.search(label):
            artist.set(text=label, **properties)


def _lettering_for(texts: Sequence[str]) -> tuple[Callable[[str], str], dict[str, Any]]:
    """How to spell what no font has, and the text properties for the rest."""
    wanted = {it for text in texts for it in text if not it.isascii()}
    unshaped = set() if _CAN_SHAPE else set(filter(_needs_shaping, wanted))
    families, missing = _families_for(wanted - unshaped)
    missing |= unshaped

    def spell(text: str) -> str:
        runs = ((is_missing, "".join(run)) for is_missing, run in groupby(text, missing.__contains__))
        return "".join(transliterated(run) if is_missing else run for is_missing, run in runs)

    return spell, {"fontfamily": families, "parse_math": False, "usetex": False}


def _runs_leftwards(character: str) -> bool:
    return unicodedata.bidirectional(character) in ("R", "AL")


def _needs_shaping(character: str) -> bool:
    # The range runs from Devanagari to Myanmar.
    return _runs_leftwards(character) or "\u0900" <= character <= "\u109f"


def _families_for(characters: set[str]) -> tuple[list[str], set[str]]:
    """The usual font families, then others for the characters that they lack; and those that no font has."""
    families, missing = list(matplotlib.rcParams["font.family"]), set(characters)
    if not missing:
        return families, missing
    for family in families:
        missing -= _glyphs_in(family, missing)
    others = {family: _glyphs_in(family, missing) for family in _installed_families()} if missing else {}
    # The widest cover first, so that a word is not pieced together from several fonts.
    for family in sorted(others, key=lambda it: (-len(others[it]), "Sans" not in it, it)):
        if others[family] & missing:
            families.append(family)
            missing -= others[family]
    return families, missing


def _installed_families() -> set[str]:
    return {name for name in font_manager.get_font_names() if not _UNUSABLE_FONT.search(name)}


def _glyphs_in(family: str, characters: set[str]) -> set[str]:
    try:
        path = font_manager.findfont(font_manager.FontProperties(family=[family]), fallback_to_default=False)
        font = font_manager.get_font(path)
    except (OSError, RuntimeError, ValueError):
        return set()
    return {it for it in characters if font.get_char_index(ord(it))}


def _announce(stand_ins: Mapping[str, str]) -> None:
    if stand_ins:
        listed = ", ".join(f"{text} as {label}" for text, label in stand_ins.items())
        print(f"No font that matplotlib knows can draw some characters, so the plot shows {listed}", file=sys.stderr)
