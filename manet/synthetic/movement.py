"""How a figure performs each LMA element. The elements combine freely."""

from collections.abc import Mapping

import numpy as np

from manet.synthetic.figure import Posture

RATE = 25


def perform(levels: Mapping[str, int], frames: int, rng: np.random.Generator) -> np.ndarray:
    """(F, 18, 3) joints of a figure that shows each element at its level, from 0 to 4."""
    amount = {name: 0.6 + 0.1 * level if level else 0.0 for name, level in levels.items()}
    seconds = np.arange(frames) / RATE
    body = Posture.standing(frames)
    one, other = rng.permutation(2)
    sideways = rng.choice((-1, 1))

    def wave(hertz: float) -> np.ndarray:
        return np.sin(2 * np.pi * (hertz * rng.uniform(0.9, 1.1) * seconds + rng.random()))

    def reach(side: int, shoulder: float, elbow: float) -> None:
        body.shoulder[side] = shoulder + 0.1 * wave(0.8)
        body.elbow[side] = elbow

    # Nobody stands quite still, or faces the camera squarely.
    body.turn += rng.uniform(-0.25, 0.25)
    body.lean += 0.03 * wave(0.4)
    body.shoulder += 0.07 * np.stack([wave(0.5), wave(0.5)])

    # Passive Weight: shoulders and arms hang, and the trunk slumps to one side.
    body.droop += 0.07 * amount["passive_weight"]
    body.shoulder -= 0.25 * amount["passive_weight"]
    body.lean += 0.55 * sideways * amount["passive_weight"]
    # Sink: the knees give and the torso shortens.
    body.knee += 0.85 * amount["sink"]
    body.torso -= 0.08 * amount["sink"]
    body.bow += 0.3 * amount["sink"]
    body.nod += 1.7 * amount["head_drop"] - 0.3 * amount["sink"]
    body.lift += 0.25 * amount["jump"] * np.maximum(wave(1.2), 0)
    # Rhythmicity: stepping on the spot to a quick beat.
    beat = wave(3.0)
    body.knee += 0.8 * amount["rhythmicity"] * np.maximum(np.stack([beat, -beat]), 0)
    body.lean += 0.12 * amount["rhythmicity"] * beat
    body.shoulder += 1.1 * amount["spread"]
    body.stance += 0.45 * amount["spread"]
    # Free Flow: a slow swing travels from the trunk out through the arms.
    swing = wave(1.1)
    body.lean += 0.3 * amount["free_flow"] * swing
    body.shoulder += 0.8 * amount["free_flow"] * np.stack([0.5 + swing, 0.5 - swing])
    # Light Weight: on tiptoe, one leg floating out, the forearms buoyed up.
    body.lift += 0.04 * amount["light_weight"]
    body.stance[one] += 0.8 * amount["light_weight"]
    body.elbow += amount["light_weight"] * (1.3 + 0.2 * wave(1.5))
    body.torso += 0.05 * amount["up_or_rise"]
    body.turn += sideways * amount["rotation"] * 2 * np.pi * (seconds + rng.random())
    if amount["up_or_rise"]:
        reach(one, shoulder=2.2 + 0.7 * amount["up_or_rise"], elbow=0.15)
    if amount["arms_to_upper_body"]:
        reach(other, shoulder=0.45, elbow=-2.2 - 0.3 * amount["arms_to_upper_body"])
    return body.joints()
