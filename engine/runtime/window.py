"""Running the three stages on the new bars of one window."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hcdmg.engine.music import chords, detail
from hcdmg.engine.music.band import PARTS, copy_parts, onsets, silence
from hcdmg.engine.music.form import Identity
from hcdmg.engine.music.grid import SLOTS
from hcdmg.engine.music.groove import PLAIN, bar_numbers
from hcdmg.engine.music.inputs import (
    BITS_OF_PART,
    PART_OF_BIT,
    Windows,
    groove_bits,
    likeliest_bits,
    split_bits,
    with_holds_struck,
)
from hcdmg.engine.music.melody import melody_chroma
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.tonality import IDIOM
from hcdmg.engine.runtime import sampling
from hcdmg.engine.runtime.folder import Model
from hcdmg.engine.runtime.sampling import noise, time_steps
from hcdmg.engine.runtime.sound import Sound
from hcdmg.presets import Settings

PITCHED_BITS = int(np.count_nonzero(PART_OF_BIT))
IS_HOLD = np.arange(len(PART_OF_BIT)) >= len(PART_OF_BIT) - PITCHED_BITS // 2
_FROM_C = chords.transposed(np.arange(chords.CHORDS), -np.arange(12)[:, None])  # [scale, chord]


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

    def _shown(self, new: Array, around: tuple[int, int]) -> Array:
        """Which beats a network is run on: the bars of the `new` ones, and so many before and after each."""
        if len(self.pulse) <= sampling.SHOWN_WHOLE:
            return np.ones(len(self.pulse), bool)
        bar, (before, after) = bar_numbers(self.pulse), around
        is_shown = np.zeros(bar[-1] + 1, bool)
        is_shown[(bar[new][:, None] + np.arange(-before, after + 1)).clip(0, bar[-1])] = True
        return np.asarray(is_shown[bar])

    def _run(self, graph: str, feeds: dict[str, Array], shown: Array) -> dict[str, Array]:
        """On the `shown` beats, laid end to end, since the cost goes by beats. The others' outputs are 0."""
        chosen = {name: rows[:, shown] if rows.ndim >= 3 else rows for name, rows in feeds.items()}
        outputs = {}
        for name, (rows,) in self.model.run(graph, chosen).items():
            outputs[name] = np.zeros((len(shown), *rows.shape[1:]), np.float32)
            outputs[name][shown] = rows
        return outputs

    def _sample(
        self, stage: str, inputs: dict[str, Array], start: Array, given: Array, known: Array, shown: Array
    ) -> Array:
        feeds = {"noise": start[None], "given": given[None], "known": known[None].astype(np.float32)}
        return self._run(stage, inputs | feeds, shown)["result"]

    def _chord_scores(self, progression: Array, given: Array, start: Array, shown: Array, live: bool) -> Array:
        """Log odds of each chord and then of the melody's pitch class, both counted from the beat's scale."""
        scale, steps = self._inputs.scale[0], self.settings.steps or sampling.HARMONY_STEPS
        bass = np.zeros(len(scale), int) if self.evidence is None or live else self.evidence["bass"]
        inputs = self._inputs.harmony(self.sound.idiom[None], bass[None], given[None], live)
        inputs |= time_steps(1, 1.0) if live else time_steps(steps, sampling.HARMONY_STOPS_AT)
        known = chords.CODES[chords.transposed(progression, -scale)]
        return self._sample("harmony", inputs, start, np.repeat(given[:, None], known.shape[1], 1), known, shown)

    def _fit(self, progression: Array, given: Array, start: Array, shown: Array) -> Array:
        """[beat, chord]: what the stage, the melody and the user's parts make of each."""
        scores = _chances(self._chord_scores(progression, given, start, shown, live=False), self._inputs.scale[0])
        if self.model.uses_crf:
            fit = melody_chroma(self.melody) @ self.model.crf.pitch_class[:12]
            scores = sampling.STAGE_WEIGHT * scores + sampling.MELODY_WEIGHT * fit
        if self.evidence is not None:
            scores = scores + sampling.KEPT_WEIGHT * self.evidence["fit"]
        return scores

    def _with_sevenths(self, scores: Array, open_beats: Array) -> Array:
        """Raise the seventh chords until they lead on the style's share of the beats. Each is rarer than its triad."""
        sevenths, triads = (scores[open_beats][:, kind].max(1) for kind in (chords.HAS_SEVENTH, ~chords.HAS_SEVENTH))
        behind = np.quantile(triads - sevenths, self.sound.idiom[IDIOM.index("sevenths")], method="lower")
        return np.asarray(scores + chords.HAS_SEVENTH * np.clip(behind, 0, sampling.MOST_FOR_SEVENTHS))

    def rate_chords(self, progression: Array, beats: slice) -> Array:
        crf, given = self.model.crf, progression >= 0
        given[beats] = False
        silent = np.zeros((len(given), chords.CODES.shape[1]), np.float32)
        scores = self._with_sevenths(self._fit(progression, given, silent, np.ones_like(given)), ~given)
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
        first_heard = sources[~given & ~given[sources]]
        scores, crf = np.zeros((len(given), chords.CHORDS), np.float32), self.model.crf
        if len(first_heard):
            shown = self._shown(first_heard, sampling.AROUND_CHORDS)
            scores = self._with_sevenths(self._fit(progression, given, start, shown), first_heard)
        scores[given] = np.where(np.arange(chords.CHORDS) == progression[given, None], 0, -1e3)
        scores = np.where(given[:, None], scores, scores[sources])
        chosen = crf.progression(scores, self.outline["key"], self.pulse) if self.model.uses_crf else scores.argmax(1)
        return np.where(given, progression, chosen[sources])

    def foresee(self) -> tuple[Array, Array]:
        """The chances of each chord and each melody pitch class on the last beat, from the melody before it."""
        nothing = np.zeros(len(self.melody), bool)
        silent = np.zeros((len(nothing), chords.CODES.shape[1]), np.float32)
        last = self._chord_scores(np.zeros(len(nothing), int), nothing, silent, ~nothing, live=True)[-1:]
        scale = self._inputs.scale[0, -1:]
        return _chances(last, scale)[0], np.exp(_log_softmax(np.roll(last[:, chords.CHORDS :], scale, 1)))[0]

    @cached_property
    def _silent(self) -> Array:
        """[beat, bit]: the drum sounds that this kit lacks, unless a busier groove brings them."""
        unused = np.repeat(self.sound.unused_drums(self.outline["cue"]), SLOTS, 1)
        return np.asarray(np.pad(unused, ((0, 0), (0, PITCHED_BITS))) & ~groove_bits(self.groove))

    def plain_rhythm(self, progression: Array, bits: Array, todo: Array) -> Array:
        """`bits`, with the groove or a rest on each part and beat that `todo` marks."""
        plain = groove_bits(self.groove) & (self.groove["variant"] >= PLAIN)[:, PART_OF_BIT] & ~self._silent
        return with_holds_struck(np.where(todo[:, PART_OF_BIT], plain, bits), progression, todo)

    def varied_rhythm(self, progression: Array, bits: Array, todo: Array, new: Array) -> Array:
        """`bits`, with the rhythm stage's where `new` marks them. The rest of `todo` is not known yet."""
        start = np.empty(bits.shape, np.float32)
        for part, own in enumerate(BITS_OF_PART):
            start[:, own] = self._noise(1, part, len(own))
        fixed, known = ~todo[:, PART_OF_BIT] | self._silent, bits & ~todo[:, PART_OF_BIT]
        inputs = self._inputs.rhythm(progression[None], ~todo[None])
        inputs |= time_steps(self.settings.steps or sampling.RHYTHM_STEPS)
        shown = self._shown(new.any(1), sampling.AROUND_RHYTHM)
        scores = self._sample("rhythm", inputs, start, fixed, 2.0 * known - 1, shown)
        return np.where(fixed, known, likeliest_bits(np.where(fixed, 200.0 * known - 100, scores)))

    def voice(self, band: Array, bits: Array, todo: Array, alike: Array, new: Array) -> None:
        """Write into `band` the notes of `bits` that are `new`, of those `todo`. `alike` beats share their noise."""
        shown = self._shown(new.any(1), sampling.AROUND_DETAIL)
        progression, size = band["chord"].astype(int), self.model.latent
        start = np.hstack([self._noise(2, part, size)[alike[:, part]] for part in range(len(PARTS))])
        hits, struck, _ = split_bits(bits)
        resting = ~np.column_stack([hits.any((1, 2)), struck.any(2)])
        known = np.zeros_like(start)
        copy_parts(band, silence(len(band)), todo)  # old notes would shift the scale that int8 rounds the others to
        if (kept := np.flatnonzero(shown & onsets(band).any((1, 2)))).size:
            encoded = self.model.run("encode", detail.encode_detail(band[None, kept], self.sound.traits[None]))
            known[kept] = encoded["latents"][0] * np.repeat(~todo[kept], size, 1)
        inputs = self._inputs.detail(progression[None], bits[None], ~todo[None])
        inputs |= time_steps(self.settings.steps or sampling.DETAIL_STEPS, 0.1, 1.5)
        latents = self._sample("detail", inputs, start, np.repeat(~todo | resting, size, 1), known, shown)
        decoded = self._run("decode", detail.context(progression[None], bits[None]) | {"latents": latents[None]}, shown)
        # The holds of the beat after tell whether a late note is that beat's chord, played early.
        heard = bits & (shown[:, None] | (np.append(False, shown[:-1])[:, None] & IS_HOLD))
        played = detail.decode_detail(decoded, progression, heard, self.sound.traits, self.groove, self.sound.colour)
        copy_parts(band, played, todo)


def _chances(scores: Array, scale: Array) -> Array:
    """The harmony stage's scores as log probabilities, with each chord counted from C again."""
    return _log_softmax(np.take_along_axis(scores, _FROM_C[scale], 1))


def _log_softmax(scores: Array) -> Array:
    scores = scores - scores.max(1, keepdims=True)
    return np.asarray(scores - np.log(np.exp(scores).sum(1, keepdims=True)))
