"""Chord symbols as a lead sheet has them: one of the networks' chords, with an extension and a bass note."""

import re
from typing import NamedTuple

import numpy as np

from hcdmg.engine.music.chords import NO_CHORD, QUALITIES
from hcdmg.engine.music.notes import Array


class Extension(NamedTuple):
    plain: str  # the nearest quality that the networks know
    added: int  # semitones above the root
    dropped: int | None = None


# Songs store a place in this table, counted from 1, so new entries go last.
EXTENSIONS = {
    "6": Extension("", 9),
    "m6": Extension("m", 9),
    "sus2": Extension("sus4", 2, dropped=5),
    "dim7": Extension("dim", 9),
    "add9": Extension("", 2),
    "9": Extension("7", 2),
    "madd9": Extension("m", 2),
    "m9": Extension("m7", 2),
    "maj9": Extension("maj7", 2),
    "7sus4": Extension("sus4", 10),
}
INTERVALS = QUALITIES | {
    name: tuple(sorted(tone for tone in (*QUALITIES[plain], added) if tone != dropped))
    for name, (plain, added, dropped) in EXTENSIONS.items()
}
# `slash` is the bass note's interval above the root. Zero in both of the last columns leaves the plain chord.
SYMBOL = np.dtype([("chord", "i1"), ("extension", "u1"), ("slash", "u1")])
COLUMNS = list(SYMBOL.names or ())
LETTERS = "FCGDAEB"  # the line of fifths, on which C is 0
_NAME = re.compile(rf"([A-G][#b]?)({'|'.join(INTERVALS)})(?:/([A-G][#b]?))?")


class Symbol(NamedTuple):
    chord: int = NO_CHORD
    extension: int = 0
    slash: int = 0

    @classmethod
    def of(cls, root: int, quality: str, bass: int) -> "Symbol":
        extension = list(EXTENSIONS).index(quality) + 1 if quality in EXTENSIONS else 0
        plain = EXTENSIONS[quality].plain if extension else quality
        return cls(12 * list(QUALITIES).index(plain) + root, extension, (bass - root) % 12)

    @classmethod
    def parse(cls, name: str) -> "Symbol | None":
        if not (found := _NAME.fullmatch(name)):
            return None
        return cls.of(_pitch_class(found[1]), found[2], _pitch_class(found[3] or found[1]))

    @property
    def quality(self) -> str:
        return list(EXTENSIONS)[self.extension - 1] if self.extension else list(QUALITIES)[self.chord // 12]

    def name(self, sharps: int) -> str:
        """Spelled for a key with that many sharps, or flats if negative."""
        intervals = INTERVALS[self.quality]
        # Outside the key, major chords stand on lowered degrees (Ab in C), and diminished on raised ones (G#dim).
        flattest = sharps + (-1 if 6 in intervals else -3 if 3 in intervals else -5)
        root = _fifths(self.chord % 12, flattest)
        root = root if -1 <= root - sharps <= 5 else _simplest(root)
        if not self.slash:
            return _note_name(root) + self.quality
        bass = root + _fifths(self.slash, -3 if 8 in intervals else -6 if 6 in intervals else -5)
        return f"{_note_name(root)}{self.quality}/{_note_name(bass if -8 <= bass <= 12 else _simplest(bass))}"


def _fifths(pitch_class: int, flattest: int) -> int:
    """The pitch class's place among the twelve on the line of fifths that begin at `flattest`."""
    return (7 * pitch_class - flattest) % 12 + flattest


def _simplest(fifths: int) -> int:
    """B for Cb, and G for F double sharp."""
    return fifths + 12 * (fifths < -6) - 12 * (fifths > 10)


def _note_name(fifths: int) -> str:
    accidentals, letter = divmod(fifths + 1, 7)
    return LETTERS[letter] + "#" * accidentals + "b" * -accidentals


def _pitch_class(name: str) -> int:
    return (7 * (LETTERS.index(name[0]) - 1) + name.count("#") - name.count("b")) % 12


def symbols_of(rows: Array) -> Array:
    """A copy of the symbols in band rows."""
    return np.asarray(rows[COLUMNS].astype(SYMBOL))


def symbol_changes(symbols: Array) -> Array:
    """True on the first beat, and on each whose symbol differs from the one before."""
    return np.append(True, symbols[1:] != symbols[:-1])[: len(symbols)]


def extend_chords(band: Array, symbols: Array) -> None:
    """Give the band's chords the extensions and bass notes of the user's `symbols`, and the model's own chords none."""
    for column in COLUMNS[1:]:
        band[column] = symbols[column] * (band["chord"] == symbols["chord"])


def copy_symbols(target: Array, source: Array, chosen: Array) -> None:
    for column in COLUMNS:
        np.copyto(target[column], source[column], where=chosen)
