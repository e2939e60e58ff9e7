"""Fitting the classifier that reads wishes, such as "louder", "no drums" or "reggae", from a phrase's embedding."""

import random
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from hcdmg.engine.music.inputs import STYLE_SIZE
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.palette import AXES
from hcdmg.engine.runtime.encoder import known_words, text_encoder
from hcdmg.engine.training.captions import FRAMES, JOINTS, vocabulary
from hcdmg.presets.library import GROOVES

GAIN, BLUR = 10.0, 0.03
STEPS, MIXTURES, RANDOM_TEXTS, WIDTH = 4000, 10_000, 6000, 256
COMMON_WORDS = 1500
NO_GENRE = len(GROOVES)
SUBJECTS = (
    *("{}", "{}", "{}", "{} playing", "{} accompaniment", "the band should be {}", "very {}", "{} feel", "a bit {}"),
    *("{} style", "a {} song", "{} groove", "{} music"),
)


class Wish(NamedTuple):
    text: str
    leanings: Array  # -1, 0 or 1 on each axis
    genre: int = NO_GENRE


def _phrases(choose: random.Random) -> list[Wish]:
    words, grammar = vocabulary(), vocabulary()["grammar"]
    genres = {phrase: GROOVES.index(name) for name, wordings in words["rhythm"].items() for phrase in wordings}
    phrases = [
        Wish(phrase, np.array([(name == more) - (name == less) for less, more in AXES]), genres.get(phrase, NO_GENRE))
        for kind in ("trait", "genre", "instrument", "rhythm", "mood")
        for name, wordings in words[kind].items()
        for phrase in wordings
    ]
    for verbs, sign in ((grammar["removing"], -1), (grammar["adding"], 1)):
        leanings = np.array([sign * ("drums" in ends) for ends in AXES])
        phrases += [Wish(f"{verb} {noun}", leanings) for verb in verbs for noun in choose.sample(grammar["kit"], 3)]
    adjectives = [wish for wish in phrases if wish.leanings.any() and wish.text.isalpha() and not wish.leanings[1]]
    return phrases + [Wish(f"{choose.choice(grammar['negations'])} {w.text}", -w.leanings) for w in adjectives[::4]]


def _mixture(first: Wish, phrases: list[Wish], choose: random.Random) -> Wish:
    """Up to three wishes, of which only the first may name a genre."""
    others = choose.sample(phrases, choose.choice((0, 0, 1, 1, 2)))
    chosen = [first, *(wish for wish in others if wish.genre == NO_GENRE)]
    choose.shuffle(chosen)
    text = choose.choice(JOINTS).join(choose.choice(SUBJECTS).format(wish.text) for wish in chosen)
    return Wish(choose.choice(FRAMES).format(text), np.sign(np.sum([w.leanings for w in chosen], 0)), first.genre)


def _random_text(words: list[str], choose: random.Random) -> Wish:
    chosen = [
        choose.choice(choose.choice((words, words[:COMMON_WORDS]))) for _ in range(choose.choice((1, 1, 2, 3, 5)))
    ]
    return Wish(choose.choice(FRAMES).format(choose.choice((" ", " ", " ", "")).join(chosen)), np.zeros(len(AXES), int))


def fit_wish_reader() -> dict[str, Array]:
    choose, encode, words = random.Random(0), text_encoder(), known_words()
    phrases = _phrases(choose)
    naming_genres = [wish for wish in phrases if wish.genre != NO_GENRE]
    firsts = [choose.choice(choose.choice((phrases, phrases, naming_genres))) for _ in range(MIXTURES)]
    wishes = phrases + [_mixture(first, phrases, choose) for first in firsts]
    known = torch.arange(len(wishes) + RANDOM_TEXTS) < len(wishes)
    wishes += [_random_text(words, choose) for _ in range(RANDOM_TEXTS)]
    styles = torch.from_numpy(np.array([encode(wish.text) for wish in wishes]))
    leanings, genres = (
        torch.from_numpy(np.array([w.leanings + 1 for w in wishes])),
        torch.tensor([w.genre for w in wishes]),
    )
    weights = 1.0 + 2 * (torch.arange(len(wishes)) < len(phrases))
    sizes = {"to_orders": 3 * len(AXES), "to_genres": NO_GENRE + 1, "to_known": 1}
    layers = nn.ModuleDict({name: nn.Linear(WIDTH, size) for name, size in sizes.items()})
    layers["hidden"] = nn.Linear(STYLE_SIZE, WIDTH)
    optimiser = torch.optim.AdamW(layers.parameters(), 3e-3, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        rows = torch.multinomial(weights, 256, replacement=True)
        blurred = styles[rows] + BLUR * torch.randn(len(rows), STYLE_SIZE)
        features = functional.dropout(layers["hidden"](GAIN * blurred).relu(), 0.3)
        # Random words may well mean "quiet" or "Jamaica", so only the known texts teach leanings and genres.
        own, own_rows = features[known[rows]], rows[known[rows]]
        loss = functional.cross_entropy(layers["to_orders"](own).view(-1, 3), leanings[own_rows].flatten())
        loss += functional.cross_entropy(layers["to_genres"](own), genres[own_rows]) / 3
        loss += functional.binary_cross_entropy_with_logits(layers["to_known"](features)[:, 0], known[rows].float()) / 3
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    trained = layers.state_dict()
    trained["hidden.weight"] *= GAIN
    stacked = {name: torch.vstack([trained[f"{name}.weight"].T, trained[f"{name}.bias"]]) for name in layers}
    return {f"wishes.{name}": table.half().contiguous().numpy() for name, table in stacked.items()}
