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
from hcdmg.engine.music.wishes import PHRASE_SCALE
from hcdmg.engine.runtime.encoder import text_encoder
from hcdmg.engine.training.captions import FRAMES, JOINTS, vocabulary
from hcdmg.presets.library import GROOVES

GAIN, BLUR = 10.0, 0.03
STEPS, MIXTURES, WIDTH = 2500, 9000, 256
NO_GENRE = len(GROOVES)
SUBJECTS = (
    "{}",
    "{}",
    "{}",
    "{} playing",
    "{} accompaniment",
    "the band should be {}",
    "very {}",
    "{} feel",
    "a bit {}",
)
SUBJECTS += ("{} style", "a {} song", "{} groove", "{} music")


class Wish(NamedTuple):
    text: str
    orders: Array  # -1, 0 or 1 on each axis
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
        orders = np.array([sign * ("drums" in ends) for ends in AXES])
        phrases += [Wish(f"{verb} {noun}", orders) for verb in verbs for noun in choose.sample(grammar["kit"], 3)]
    adjectives = [wish for wish in phrases if wish.orders.any() and wish.text.isalpha() and not wish.orders[1]]
    return phrases + [Wish(f"{choose.choice(grammar['negations'])} {w.text}", -w.orders) for w in adjectives[::4]]


def _mixture(phrases: list[Wish], choose: random.Random) -> Wish:
    """Up to three wishes, of which only the first may name a genre."""
    first, *others = choose.sample(phrases, choose.choice((1, 1, 2, 2, 3)))
    chosen = [first, *(wish for wish in others if wish.genre == NO_GENRE)]
    choose.shuffle(chosen)
    text = choose.choice(JOINTS).join(choose.choice(SUBJECTS).format(wish.text) for wish in chosen)
    return Wish(choose.choice(FRAMES).format(text), np.sign(np.sum([w.orders for w in chosen], 0)), first.genre)


def fit_wish_reader() -> dict[str, Array]:
    choose, encode = random.Random(0), text_encoder()
    phrases = _phrases(choose)
    wishes = phrases + [_mixture(phrases, choose) for _ in range(MIXTURES)]
    styles = torch.from_numpy(np.array([encode(wish.text) for wish in wishes]))
    orders, genres = torch.from_numpy(np.array([w.orders + 1 for w in wishes])), torch.tensor([w.genre for w in wishes])
    weights = torch.tensor([3.0] * len(phrases) + [1.0] * MIXTURES)
    hidden = nn.Linear(STYLE_SIZE, WIDTH)
    to_orders, to_genres = nn.Linear(WIDTH, 3 * len(AXES)), nn.Linear(WIDTH, NO_GENRE + 1)
    optimiser = torch.optim.AdamW(nn.ModuleList([hidden, to_orders, to_genres]).parameters(), 3e-3, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        rows = torch.multinomial(weights, 256, replacement=True)
        blurred = styles[rows] + BLUR * torch.randn(len(rows), STYLE_SIZE)
        features = functional.dropout(hidden(GAIN * blurred).relu(), 0.3)
        loss = functional.cross_entropy(to_orders(features).view(-1, 3), orders[rows].flatten())
        optimiser.zero_grad()
        (loss + functional.cross_entropy(to_genres(features), genres[rows]) / 3).backward()
        optimiser.step()
        schedule.step()
    layers = {"hidden": (hidden, GAIN), "to_orders": (to_orders, 1), "to_genres": (to_genres, 1)}
    tables = {
        f"wishes.{name}": torch.vstack([gain * layer.weight.T, layer.bias]).detach().half().contiguous().numpy()
        for name, (layer, gain) in layers.items()
    }
    # Only phrases that are about music whatever their setting: "empty" or "plus drums" would vouch for anything.
    musical = [encode(f"{wish.text}") for wish in phrases]
    return tables | {"wishes.phrases": np.round(PHRASE_SCALE * np.array(musical)).clip(-127, 127).astype(np.int8)}
