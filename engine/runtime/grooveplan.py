"""What each part is to play on each beat of a stretch: its section's groove, a fill, or the ending."""

import numpy as np

from hcdmg.engine.music.band import LANE, LANES, PARTS
from hcdmg.engine.music.form import groove_sections
from hcdmg.engine.music.grid import Grid
from hcdmg.engine.music.groove import REST, USUAL_ACCENT, play_on, play_plainly
from hcdmg.engine.music.grooveset import FILL_VARIANTS, laid_out
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.outline import ENDING, FILL, NO_FORM
from hcdmg.engine.music.sections import grooves_at
from hcdmg.engine.music.traits import PRESENT
from hcdmg.engine.runtime.ladder import RHYTHM_SECTION
from hcdmg.engine.runtime.sound import Sound

SHORT_LOOP = 64  # beats
DRUMS = np.equal(PARTS, "drums")


def plan_grooves(sound: Sound, outline: Array, melody: Array, grid: Grid, sources: Array) -> Array:
    """Rows of GROOVE. Fills and the ending are left to the rhythm stage."""
    groove = _of_sections(sound, outline, melody, grid, sources)
    cue, present = outline["cue"], sound.traits[PRESENT] > 0
    # A short loop has no room for a part to sit out, and where the melody rests the rhythm section must carry on.
    bar = grid.bar - grid.bar[0]
    alone = np.bincount(bar, melody["onset"].any(1))[bar] == 0
    short = outline["steady"] | ((outline["groove"] == NO_FORM) & (len(grid) < SHORT_LOOP))
    play_on(groove, present & (short[:, None] | (alone[:, None] & RHYTHM_SECTION)))
    if not sound.grooves.liked[0]:
        _add_crashes(groove, outline["crash"] & (groove["variant"][:, 0] != REST), bar)
    free = present & ((cue == ENDING)[:, None] | ((cue == FILL)[:, None] & DRUMS))
    groove["variant"][free], groove["likeness"][free], groove["density"][free] = FILL_VARIANTS, 0, 0
    return groove


def _of_sections(sound: Sound, outline: Array, melody: Array, grid: Grid, sources: Array) -> Array:
    rungs = outline["groove"]
    if (rungs == NO_FORM).any():
        in_turn = sound.grooves.order.argsort()[groove_sections(outline["section"], sources, melody["heard"])]
        rungs = np.where(rungs == NO_FORM, grooves_at(in_turn, outline["energy"]), rungs)
    kinds: dict[tuple[int, float, bool], int] = {}
    by_beat = zip(rungs.tolist(), outline["energy"].tolist(), outline["steady"].tolist(), strict=True)
    which = np.array([kinds.setdefault(kind, len(kinds)) for kind in by_beat])
    return laid_out(np.stack([sound.grooves.groove(*kind) for kind in kinds]), which, outline, grid.pulse)


def _add_crashes(groove: Array, beats: Array, bar: Array) -> None:
    """Each is as hard as the hardest drum that it is struck with. Its bar is plain, since a variation might lose it."""
    groove["accent"][beats, LANE["crash"], 0] = groove["accent"][beats, :LANES, 0].max(1, initial=USUAL_ACCENT)
    play_plainly(groove, np.isin(bar, bar[beats])[:, None] & DRUMS)
