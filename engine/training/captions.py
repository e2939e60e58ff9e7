"""A caption for each passage, from its genre tag and from what is played in it."""

import random
import tomllib
from functools import cache
from importlib.resources import files

import numpy as np

from hcdmg.engine.music.band import PARTS
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.traits import TRAIT, of_parts
from hcdmg.engine.training.corpus import GENRES
from hcdmg.presets.library import GROOVES

FRAMES = ("{}",) * 8 + ("make it {}", "play {}", "something {}", "{}, please", "I want {}", "{} backing", "keep it {}")
JOINTS = (", ", ", ", " and ", " with ", " ")


@cache
def vocabulary() -> dict[str, dict[str, list[str]]]:
    tables = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))
    return {kind: {name: words.split("|") for name, words in table.items()} for kind, table in tables.items()}


def axis_measures(passages: Array) -> list[Array]:
    """Each passage's value on each of the palette's axes."""
    trait = dict(zip(TRAIT, passages["traits"].T, strict=True))
    present = passages["traits"][:, of_parts("present")]
    playing = np.maximum(present.sum(1), 1e-3)
    notes = (present * 2 ** passages["traits"][:, of_parts("density")] * passages["traits"][:, of_parts("voices")]).sum(
        1
    )
    loudness = (present * passages["traits"][:, of_parts("loudness")]).sum(1) / playing
    length = np.where(present[:, 3] > 0, (trait["chords.length"] + trait["pad.length"]) / 2, trait["chords.length"])
    kit = present[:, 0] * (1 + np.minimum(trait["drums.snare"], 0.7) + np.minimum(trait["drums.kick"], 0.7))
    return [notes, kit, trait["swing"], length, loudness, trait["tones"] + 2 * trait["sevenths"]]


def find_traits(passages: Array) -> dict[str, Array]:
    """For each trait of the vocabulary, which passages have it."""
    trait = dict(zip(TRAIT, passages["traits"].T, strict=True))
    present = passages["traits"][:, of_parts("present")]
    notes, _, _, length, loudness, _ = axis_measures(passages)
    drumless, tempo, pulse = present[:, 0] == 0, passages["tempo"], passages["pulse"][:, 0]
    bowed_or_blown = ((passages["programs"][:, 1:] >= 40) & (passages["programs"][:, 1:] < 64)).sum(1)
    orchestral = np.isin(passages["genre"], [list(GENRES).index(name) for name in ("orchestral", "classical", "game")])
    found = {
        "sparse": notes < 5,
        "busy": notes > 14,
        "drumless": drumless,
        "drums": (present[:, 0] > 0.9) & (trait["drums.snare"] > 0.5) & (trait["drums.kick"] > 0.5),
        "swung": (trait["swing"] > 0.6) & ~pulse["compound"],
        "straight": trait["swing"] < 0.02,
        "held": (length > 0.7) & (trait["chords.length"] > 0.3),
        "short": (length < -1.2) & (trait["chords.length"] < -1.3),
        "soft": loudness < 68,
        "loud": loudness > 102,
        "plain": (trait["sevenths"] < 0.02) & (trait["tones"] < 3.2),
        "rich": (trait["sevenths"] > 0.4) & (trait["tones"] > 3.7),
        "floor": trait["drums.floor"] > 0.9,
        "syncopated": (trait["bass.offbeat"] > 0.6) & (trait["chords.offbeat"] > 0.65),
        "arpeggios": (trait["chords.voices"] < 1.4) & (trait["chords.density"] > 0.6),
        "walking": (np.abs(trait["bass.density"]) < 0.2) & (trait["bass.offbeat"] < 0.15) & (trait["bass.leap"] > 2),
        "ride": trait["drums.ride"] > 0.9,
        "hand": trait["drums.high_conga"] > 0.6,
        "slow": tempo < 78,
        "fast": tempo > 150,
        "waltz": pulse["size"] == 3,
        "ambient": drumless & (length > 0.5) & (notes < 6),
        "cinematic": (bowed_or_blown >= 2 - orchestral) & (trait["drums.closed_hat"] < 0.31) & (present[:, 3] > 0),
    }
    return {name: has & present.any(1) for name, has in found.items()}


def write_captions(passages: Array, rhythms: Array, seed: int = 0) -> list[str]:
    """`rhythms` is [passage, genre], as `find_rhythms` gives it."""
    words, choose = vocabulary(), random.Random(seed)
    found = find_traits(passages)
    names, has = list(found), np.array(list(found.values())).T
    worth_saying = has * (has.mean(0) + 0.02) ** -0.6  # what is rare says more
    first_programs = [int(program) for program in words["instrument"]]
    instrument = np.searchsorted(first_programs, passages["programs"], side="right") - 1
    playing = passages["traits"][:, of_parts("present")[1:]] > 0.3
    genres, instruments = list(GENRES), list(words["instrument"].values())
    captions = []
    for index, genre in enumerate(passages["genre"].tolist()):
        topics = [words["trait"][name] for name in names] + [instruments[kind] for kind in instrument[index]]
        weights = [*worth_saying[index], *(playing[index] * [0.5, 1.2, 1.0][: len(PARTS) - 1])]
        count = choose.choice((0, 1, 1, 1, 1, 2, 2, 3)) if any(weights) else 0
        chosen = dict.fromkeys(choose.choices(range(len(topics)), weights, k=count) if count else ())
        phrases = [choose.choice(topics[topic]) for topic in chosen]
        played = [name for name, shown in zip(GROOVES, rhythms[index], strict=True) if shown]
        if played and choose.random() < 0.7:
            phrases = [choose.choice(words["rhythm"][choose.choice(played)]), *phrases[:1]]
        elif not phrases or choose.random() < (0.45 if genre else 0.05):
            phrases.insert(choose.choice((0, len(phrases))), choose.choice(words["genre"][genres[genre]]))
        captions.append(choose.choice(FRAMES).format(choose.choice(JOINTS).join(phrases)))
    return captions
