"""Chord names as people type them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from hcdmg.engine.music.symbols import INTERVALS, SILENT, Symbol

_NAME = re.compile(r"(?P<root>[a-g][#b]?)(?P<quality>.*?)(?:/(?P<bass>[a-g][#b]?))?", re.IGNORECASE)
_SIGNS = str.maketrans({"♯": "#", "♭": "b", "–": "-", "−": "-", "△": "Δ", "∆": "Δ", "^": "Δ", "º": "°", "Ø": "ø"})  # noqa: RUF001
# In this order. Only a lone M depends on its letter case.
_REWRITES = (
    (r"[()\s]", ""),
    (r"M(?![A-Za-z])", "maj"),
    (r"(?i)Δ(?=\d)|maj(or)?|ma(?=\d)|j(?=7)", "maj"),
    (r"Δ", "maj7"),
    (r"(?i)^(minor|min|mi|-)", "m"),
    (r"(?i)^(ø7?|h7)", "m7b5"),
    (r"(?i)^(°|o(?=7?$)|diminished)", "dim"),
    (r"(?i)^(\+|augmented)", "aug"),
    (r"(?i)^dom(inant)?7?", "7"),
    (r"(?i)sus(?!\d)", "sus4"),
    (r"(?<=\d)-(?=\d)", "b"),
    (r"(?<=\d)\+(?=\d)", "#"),
    (r"/", ""),
)
_OTHER_NAMES = {
    "maj": "",
    "maj6": "6",
    "2": "add9",
    "add2": "add9",
    "madd2": "madd9",
    "4": "sus4",
    "add4": "add11",
    "69": "6add9",
    "m69": "m6add9",
    "aug7": "7#5",
    "7aug": "7#5",
    "7+": "7#5",
    "#5": "aug",
    "mb5": "dim",
    "sus47": "7sus4",
    "alt": "7alt",
}


def typed_symbol(text: str) -> Symbol | None:
    name = usual_name(text)
    return SILENT if name == SILENT.name(0) else Symbol.parse(name)


@lru_cache(1024)
def usual_name(text: str) -> str:
    """For such as am, Amin, A-7, CΔ, F♯ or n.c., with the root and the bass note as they are spelled there."""
    text = unicodedata.normalize("NFKC", text.strip().translate(_SIGNS))
    if re.fullmatch(r"n\.?c\.?", text, re.IGNORECASE):
        return SILENT.name(0)
    if not (found := _NAME.fullmatch(text)):
        return ""
    quality = found["quality"]
    for pattern, replacement in _REWRITES:
        quality = re.sub(pattern, replacement, quality)
    quality = _OTHER_NAMES.get(quality.lower(), quality.lower())
    bass = f"/{found['bass'].capitalize()}" if found["bass"] else ""
    return found["root"].capitalize() + quality + bass if quality in INTERVALS else ""


def spellings(texts: Iterable[str]) -> dict[Symbol, str]:
    """So that an Eb that was typed is not shown as D#."""
    return {symbol: name for name in map(usual_name, dict.fromkeys(texts)) if (symbol := Symbol.parse(name))}
