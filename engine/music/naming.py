"""Which sections return, what each is called, and the groove and energy that go with that."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from string import ascii_uppercase

import numpy as np

from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.sectionnames import NAMES, section_kind
from hcdmg.engine.music.sections import FULL, LIFTED, QUIET, Section

SUNG_NAMES = ("verse", "pre-chorus", "chorus", "bridge")
GROOVES = dict.fromkeys(NAMES, FULL) | {"intro": QUIET, "verse": QUIET, "chorus": LIFTED}
LOOK_BACK = 256  # bars
SHORT_TUNE = 18  # sung bars: sixteen, a pickup and a last note
ALIKE = 0.55  # the least likeness of a melody that returns, perhaps with other words
LEAST_SUNG = 0.3  # of a section's bars; with fewer it is the band's
LEAST_GROWTH = 0.1  # octaves; a section that would grow by less is played as before


def found_names(sections: Sequence[Section], shapes: Array, scores: Array, energies: Array) -> list[Section]:
    """`shapes` are each bar's pitches, `scores` the network's for NAMES, and `energies` those of NAMES."""
    sung = shapes.any(1)
    kinds = _kinds(sections, shapes)
    votes: dict[int, list[Array]] = {}
    for kind, section in zip(kinds, sections, strict=True):
        if isinstance(kind, int):
            votes.setdefault(kind, []).append(scores[section.first_bar : section.end])
    if sung.sum() > SHORT_TUNE:
        names = _by_vote({kind: np.concatenate(own).mean(0) for kind, own in votes.items()})
        grooves = {kind: GROOVES[name] for kind, name in names.items()}
    else:  # it has no verse and chorus. The band's own passage is as long, and its two grooves are contrast enough.
        names = {kind: f"part {letter}" for kind, letter in zip(votes, ascii_uppercase, strict=False)}
        grooves = {kind: FULL if number % 2 else QUIET for number, kind in enumerate(votes)}
        sections = [replace(section, energy=0.0, swell=()) for section in sections]
    named = []
    for kind, section in zip(kinds, sections, strict=True):
        name, groove = (kind, GROOVES[kind]) if isinstance(kind, str) else (names[kind], grooves[kind])
        if name in ("intro", "outro") and section.bars > 1:  # the network reads only the melody's bars
            section = replace(section, energy=_usual(name, energies), swell=())
        named.append(replace(section, name=name, groove=groove, steady=name == "break"))
    return _with_returns(named, kinds)


def given_names(sections: Sequence[Section], names: Sequence[str], energies: Array) -> list[Section]:
    """Sections of one kind share a groove. Letters, and names that say nothing known, take the grooves in turn."""
    kinds = [section_kind(name) or name.lower().rstrip(" 0123456789") for name in names]
    others = dict.fromkeys(kind for kind in kinds if kind not in NAMES)
    grooves = GROOVES | {kind: (QUIET, LIFTED, FULL)[number % 3] for number, kind in enumerate(others)}
    named = []
    for kind, name, section in zip(kinds, names, sections, strict=True):
        energy, swell = section.energy, () if kind in NAMES else section.swell
        if kind in NAMES:  # the melody may take a verse further down than people's usually are, and a chorus further up
            usual = _usual(kind, energies)
            energy = {"verse": min(energy, usual), "chorus": max(energy, usual)}.get(kind, usual)
        named.append(replace(section, name=name, groove=grooves[kind], energy=energy, swell=swell))
    return _with_returns(named, kinds)


def _usual(name: str, energies: Array) -> float:
    return float(energies[NAMES.index(name)])


def _kinds(sections: Sequence[Section], shapes: Array) -> list[int | str]:
    """For a sung section, the number of the first one with its melody. For the band's own, its name."""
    sung, first_bars = np.asarray(shapes.any(1)), np.array([section.first_bar for section in sections])
    last_sung = np.flatnonzero(sung).max(initial=0)
    kinds: list[int | str] = []
    for number, section in enumerate(sections):
        is_pickup = section.first_bar == 0 and section.end < len(sung) and not sung[: section.end - 1].any()
        if is_pickup or sung[section.first_bar : section.end].mean() < LEAST_SUNG:
            kinds.append("intro" if set(kinds[-1:]) <= {"intro"} else "break" if section.end <= last_sung else "outro")
        elif (bar := _earlier_bar(shapes, section)) is None:
            kinds.append(number)
        else:
            earlier = kinds[int(np.searchsorted(first_bars, bar, side="right")) - 1]
            kinds.append(earlier if isinstance(earlier, int) else number)
    return kinds


def _earlier_bar(shapes: Array, section: Section) -> int | None:
    """The middle of the earlier bars whose melody this section has, if there are any."""
    own, first = shapes[section.first_bar : section.end], max(section.first_bar - LOOK_BACK, 0)
    starts = np.arange(first, section.first_bar - len(own) // 2)
    bars = np.arange(len(own))[:, None]
    likeness = (own @ shapes[first : section.end].T)[bars, starts - first + bars].sum(0) / own.any(1).sum()
    return int(starts[likeness.argmax()]) + len(own) // 2 if likeness.max(initial=0) >= ALIKE else None


def _by_vote(scores: dict[int, Array]) -> dict[int, str]:
    """Each kind's likeliest name. But a song has a verse, and if it has more than that, a chorus."""
    names = {kind: max(SUNG_NAMES, key=lambda name: own[NAMES.index(name)]) for kind, own in scores.items()}
    ranked = sorted(scores, key=lambda kind: scores[kind][NAMES.index("chorus")] - scores[kind][NAMES.index("verse")])
    return names | dict.fromkeys(ranked[-1:], "chorus") | dict.fromkeys(ranked[:1], "verse")


def _with_returns(sections: Sequence[Section], kinds: Sequence[Hashable]) -> list[Section]:
    """A section returns to the first of its kind, and has that one's energy unless it grows."""
    firsts: dict[Hashable, Section] = {}
    result = []
    for kind, section in zip(kinds, sections, strict=True):
        first = firsts.setdefault(kind, section)
        energy = section.energy if section.energy >= first.energy + LEAST_GROWTH else first.energy
        result.append(replace(section, energy=round(energy, 3), returns=None if first is section else first.first_bar))
    return result
