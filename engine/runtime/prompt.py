"""Reading a style in words: its genre, its instruments and its leanings."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hcdmg.engine.music.mentions import named_genre, named_instruments
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.palette import AXES
from hcdmg.engine.music.wishes import WishReader
from hcdmg.engine.runtime.encoder import text_encoder
from hcdmg.presets import Library, Preset

CLAUSE_BREAK, MOST_CLAUSES = re.compile(r"[,;.] |[,;]| and | but | with "), 8
FIRM_LEANING = 2 / 3
DRUMS, CHORD_COLOUR = AXES.index(("drumless", "drums")), AXES.index(("plain", "rich"))
ANY_PROMPT = {
    "bass.present": (0.8, 1.0),
    "bass.register": (30.0, 50.0),
    "chords.present": (0.8, 1.0),
    "chords.register": (50.0, 78.0),
}


class Reading(NamedTuple):
    preset: Preset  # with the genre's and the words' limits
    leanings: Array  # on each of the AXES
    refused: set[int]  # programs
    understood: bool


def read_prompt(preset: Preset, reader: WishReader, library: Library) -> Reading:
    parts = [part for part in CLAUSE_BREAK.split(preset.prompt) if part.strip()][:MOST_CLAUSES]
    clauses = np.array([text_encoder()(clause) for clause in (parts if len(parts) > 1 else [preset.prompt])])
    leanings, guessed = reader.leanings(clauses), reader.genre(clauses)
    named, unwanted = named_genre(preset.prompt)
    genre = named or ("" if guessed in unwanted else guessed)
    instruments, refused = named_instruments(preset.prompt)
    understood = bool(genre or instruments or refused or np.abs(leanings).max() > FIRM_LEANING or reader.knows(clauses))
    base = library.built_in[genre] if genre else Preset("", traits=ANY_PROMPT)
    traits = {**base.traits, **{f"{part}.present": (0.8, 1.0) for part in instruments}}
    if genre and leanings[DRUMS] < -FIRM_LEANING:  # no passage with a genre's rhythm lacks its drums
        traits["drums.present"] = (0.0, 0.0)
    instruments = {**base.instruments, **instruments, **preset.instruments}
    return Reading(replace(preset, groove=genre, traits=traits, instruments=instruments), leanings, refused, understood)
