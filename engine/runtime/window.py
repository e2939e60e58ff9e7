"""Running the three stages on one window of up to 64 beats."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hcdmg.engine.music import chords, detail
from hcdmg.engine.music.band import PARTS, copy_parts, onsets, silence
from hcdmg.engine.music.form import Identity
from hcdmg.engine.music.grid import SLOTS
from hcdmg.engine.music.groove import PLAIN
from hcdmg.engine.music.inputs import PART_OF_BIT, Windows, groove_bits, likeliest_bits, split_bits, with_holds_struck
from hcdmg.engine.music.melody import melody_chroma
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.tonality import IDIOM
from hcdmg.engine.runtime import sampling
from hcdmg.engine.runtime.folder import Model
from hcdmg.engine.runtime.sampling import noise, time_steps
from hcdmg.engine.runtime.sound import Sound
from hcdmg.presets import Settings

LONGEST_WINDOW = 64
PITCHED_BITS = int(np.count_nonzero(PART_OF_BIT))


@dataclass(frozen=True, eq=False)
class Window:
    model: Model
    settings: Settings
    identity: Identity
    sound: Sound
    melody: Array
    pulse: Array
    outline: Array
    groove: Array
    first: int  # beats from the song's first bar; it places the noise
    evidence: Array | None = None

    @cached_property
    def _inputs(self) -> Windows:
        tempo = self.identity.tempo / (1.5 if self.pulse["compound"][0] else 1)
        song = self.sound.style, self.sound.traits, np.array(self.sound.touch.programs), np.array(tempo)
        return Windows(*(array[None] for array in (self.melody, self.pulse, self.outline, self.groove, *song)))

    def _noise(self, stage: int, part: int | None, channels: int) -> Array:
        own = () if part is None else (part, self.settings.parts[part].rerolls)
        return noise((self.settings.seed, self.identity.salt, stage, *own), self.first, len(self.melody), channels)

    def _sample(self, stage: str, inputs: dict[str, Array], start: Array, given: Array, known: Array) -> Array:
        feeds = {"noise": start[None], "given": given[None], "known": known[None].astype(np.float32)}
        return np.asarray(self.model.run(stage, inputs | feeds)["result"][0])

    def _chord_scores(self, progression: Array, given: Array, start: Array, live: bool) -> tuple[Array, Array]:
        """Log probabilities of each chord, and of the melody's pitch class, with pitch counted from C again."""
        scale, steps = self._inputs.scale[0], self.settings.steps or sampling.HARMONY_STEPS
        bass = np.zeros(len(scale), int) if self.evidence is None or live else self.evidence["bass"]
        inputs = self._inputs.harmony(self.sound.idiom[None], bass[None], given[None], live)
        inputs |= time_steps(1, 1.0) if live else time_steps(steps, sampling.HARMONY_STOPS_AT)
        known = chords.CODES[chords.transposed(progression, -scale)]
        result = self._sample("harmony", inputs, start, np.repeat(given[:, None], known.shape[1], 1), known)
        scores = np.take_along_axis(result, chords.transposed(np.arange(chords.CHORDS), -scale[:, None]), 1)
        return _log_softmax(scores), _log_softmax(np.roll(result[:, chords.CHORDS :], scale[-1], 1))

    def _fit(self, progression: Array, given: Array, start: Array) -> Array:
        """[beat, chord]: what the stage, the melody and the user's parts make of each."""
        scores, _ = self._chord_scores(progression, given, start, live=False)
        if self.model.uses_crf:
            fit = melody_chroma(self.melody) @ self.model.crf.pitch_class[:12]
            scores = sampling.STAGE_WEIGHT * scores + sampling.MELODY_WEIGHT * fit
        if self.evidence is not None:
            scores = scores + sampling.KEPT_WEIGHT * self.evidence["fit"]
        return _with_sevenths(scores, ~given, self.sound.idiom[IDIOM.index("sevenths")])

    def rate_chords(self, progression: Array, beats: slice) -> Array:
        crf, given = self.model.crf, progression >= 0
        given[beats] = False
        scores = self._fit(progression, given, np.zeros((len(given), chords.CODES.shape[1]), np.float32))
        total: Array = (scores + crf.key_match[self.outline["key"]])[beats].sum(0)
        if beats.start and given[beats.start - 1]:
            total += crf.transition[0, progression[beats.start - 1]]
        if beats.stop < len(given) and given[beats.stop]:
            total += crf.transition[0, :, progression[beats.stop]]
        return total

    def harmony(self, progression: Array, given: Array, sources: Array) -> Array:
        """The progression with a chord wherever none is `given`. Beats with the same source get the same scores."""
        start = self._noise(0, None, chords.CODES.shape[1]) * np.float32(sampling.HARMONY_NOISE * self.sound.adventure)
        start *= np.where(self.melody["heard"], 1, sampling.UNGUIDED_NOISE)[:, None]
        scores, crf = self._fit(progression, given, start), self.model.crf
        scores[given] = np.where(np.arange(chords.CHORDS) == progression[given, None], 0, -1e3)
        scores = np.where(given[:, None], scores, scores[sources])
        chosen = crf.progression(scores, self.outline["key"], self.pulse) if self.model.uses_crf else scores.argmax(1)
        return np.where(given, progression, chosen[sources])

    def foresee(self) -> tuple[Array, Array]:
        """The chances of each chord and each melody pitch class on the last beat, from the melody before it."""
        nothing = np.zeros(len(self.melody), bool)
        silent = np.zeros((len(nothing), chords.CODES.shape[1]), np.float32)
        scores, foreseen = self._chord_scores(np.zeros(len(nothing), int), nothing, silent, live=True)
        return scores[-1], np.exp(foreseen[-1])

    @cached_property
    def _silent(self) -> Array:
        """[beat, bit]: the drum sounds that this kit lacks, unless a busier groove brings them."""
        unused = np.repeat(self.sound.unused_drums(self.outline["cue"]), SLOTS, 1)
        return np.asarray(np.pad(unused, ((0, 0), (0, PITCHED_BITS))) & ~groove_bits(self.groove))

    def plain_rhythm(self, progression: Array, bits: Array, todo: Array) -> Array:
        """`bits`, with the groove or a rest on each part and beat that `todo` marks."""
        plain = groove_bits(self.groove) & (self.groove["variant"] >= PLAIN)[:, PART_OF_BIT] & ~self._silent
        return with_holds_struck(np.where(todo[:, PART_OF_BIT], plain, bits), progression, todo)

    def varied_rhythm(self, progression: Array, bits: Array, todo: Array) -> Array:
        """`bits`, with the rhythm stage's on each part and beat that `todo` marks."""
        start = np.empty(bits.shape, np.float32)
        for part in range(len(PARTS)):
            own = np.flatnonzero(np.equal(PART_OF_BIT, part))
            start[:, own] = self._noise(1, part, len(own))
        fixed, known = ~todo[:, PART_OF_BIT] | self._silent, bits & ~todo[:, PART_OF_BIT]
        inputs = self._inputs.rhythm(progression[None], ~todo[None])
        inputs |= time_steps(self.settings.steps or sampling.RHYTHM_STEPS)
        scores = self._sample("rhythm", inputs, start, fixed, 2.0 * known - 1)
        return np.where(fixed, known, likeliest_bits(np.where(fixed, 200.0 * known - 100, scores)))

    def voice(self, band: Array, bits: Array, todo: Array, alike: Array) -> None:
        """Write into `band` the notes of `bits` that `todo` marks. Beats that are `alike` share their noise."""
        progression, size = band["chord"].astype(int), self.model.latent
        start = np.hstack([self._noise(2, part, size)[alike[:, part]] for part in range(len(PARTS))])
        hits, struck, _ = split_bits(bits)
        resting = ~np.column_stack([hits.any((1, 2)), struck.any(2)])
        known = np.zeros_like(start)
        copy_parts(band, silence(len(band)), todo)  # old notes would shift the scale that int8 rounds the others to
        if (kept := np.flatnonzero(onsets(band).any((1, 2)))).size:
            encoded = self.model.run("encode", detail.encode_detail(band[None, kept], self.sound.traits[None]))
            known[kept] = encoded["latents"][0] * np.repeat(~todo[kept], size, 1)
        inputs = self._inputs.detail(progression[None], bits[None], ~todo[None])
        inputs |= time_steps(self.settings.steps or sampling.DETAIL_STEPS, 0.1, 1.5)
        latents = self._sample("detail", inputs, start, np.repeat(~todo | resting, size, 1), known)
        outputs = self.model.run("decode", detail.context(progression[None], bits[None]) | {"latents": latents[None]})
        decoded = {name: rows[0] for name, rows in outputs.items()}
        played = detail.decode_detail(decoded, progression, bits, self.sound.traits, self.groove, self.sound.colour)
        copy_parts(band, played, todo)


def _with_sevenths(scores: Array, open_beats: Array, share: float) -> Array:
    """Raise the seventh chords until they lead on that share of the beats. Each alone is rarer than its triad."""
    sevenths, triads = (scores[open_beats][:, kind].max(1) for kind in (chords.HAS_SEVENTH, ~chords.HAS_SEVENTH))
    behind = np.quantile(triads - sevenths, share, method="lower")
    return np.asarray(scores + chords.HAS_SEVENTH * np.clip(behind, 0, sampling.MOST_FOR_SEVENTHS))


def _log_softmax(scores: Array) -> Array:
    scores = scores - scores.max(1, keepdims=True)
    return np.asarray(scores - np.log(np.exp(scores).sum(1, keepdims=True)))
