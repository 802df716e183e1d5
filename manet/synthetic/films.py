"""A generated data set in BoLD's and BoME's layout."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from manet.datasets.readers import bold, bome
from manet.io.files import write_csv
from manet.parallel import parallel_map
from manet.synthetic.folder import generate_once
from manet.synthetic.ratings import draw_ratings, emotion_weights
from manet.synthetic.scene import Scene, write_scene

FILMS = ("train",) * 15 + ("val",) * 4 + ("test",)  # The split of each film.
BOME_HEADER = ("vidID", "clip_num", "personID", *bome.ELEMENTS, "emotion")
Tables = dict[str, list[list[object]]]


def generate(
    root: Path, clips: int = 600, seed: int = 0, shuffle_labels: bool = False, lamps: bool = False
) -> None:
    """Write the data set to `root`, unless it is there already.

    With `shuffle_labels`, the tables give each person the labels of another. With `lamps`, Fear
    shows in the scene alone: it is felt wherever a lamp is lit.
    """
    description = f"{clips} clips, seed {seed}, {shuffle_labels=}" + ", with lamps" * lamps
    generate_once(root, description, partial(_write, clips, seed, shuffle_labels, lamps))


def _write(clips: int, seed: int, shuffle_labels: bool, lamps: bool, root: Path) -> None:
    rng = np.random.default_rng(seed)
    weights = emotion_weights(rng)
    scenes = [
        Scene(
            clip=f"003/synthetic_{i % len(FILMS):02d}.mp4/{i // len(FILMS):04d}.mp4",
            frames=int(rng.integers(32, 45)),
            film_frame=int(rng.integers(20_000, 200_000)),
            people=[draw_ratings(weights, rng) for _ in range(rng.choice((1, 2, 3, 3)))],
            seed=int(rng.integers(2**31)),
        )
        for i in range(clips)
    ]
    if lamps:
        scenes = [_with_lamp(scene, bool(rng.random() < 0.4)) for scene in scenes]
    splits = [FILMS[i % len(FILMS)] for i in range(clips)]
    coded = _shuffled(scenes, seed) if shuffle_labels else scenes
    for name, rows in _tables(coded, splits, rng).items():
        write_csv(root / "annotations" / name, rows)
    parallel_map(partial(write_scene, root), scenes, "Generating")


def _with_lamp(scene: Scene, is_lit: bool) -> Scene:
    for ratings in scene.people:
        ratings.emotions[bold.CATEGORIES.index("Fear")] = is_lit
    return replace(scene, lamp=is_lit)


def _shuffled(scenes: list[Scene], seed: int) -> list[Scene]:
    pool = [ratings for scene in scenes for ratings in scene.people]
    dealt = (pool[i] for i in np.random.default_rng(seed).permutation(len(pool)))
    return [replace(scene, people=[next(dealt) for _ in scene.people]) for scene in scenes]


def _tables(scenes: list[Scene], splits: list[str], rng: np.random.Generator) -> Tables:
    """Most people have both kinds of label, and some only one."""
    tables: Tables = {name: [] for name in bold.TABLES.values()}
    tables |= {name: [list(BOME_HEADER)] for name in (bome.TRAIN_TABLE, bome.VAL_TABLE)}
    for scene, split in zip(scenes, splits, strict=True):
        for person, ratings in enumerate(scene.people):
            draw = rng.random()
            if draw < 0.85:
                keys = [scene.clip, person, rng.integers(6), scene.frames - 1 - rng.integers(6)]
                labels = [*ratings.emotions.round(4).tolist(), *ratings.vad, 0, 0, 0, 1]
                tables[bold.TABLES[split]].append(keys if split == "test" else keys + labels)
            if draw > 0.15:
                # As in the real tables, the training table has rows on held-out films too.
                name = bome.VAL_TABLE if split == "val" else bome.TRAIN_TABLE
                number = f"{Path(scene.clip).stem}_{scene.frames:04d}_{len(scene.people):04d}"
                tables[name].append(
                    [scene.clip, number, person, *ratings.levels.values(), ratings.mood]
                )
    # And as there, some rows are on a clip or a person that the download lacks.
    rows = tables[bome.TRAIN_TABLE]
    clip, code, who, *rest = rows[1]
    rows.append(["003/synthetic_00.mp4/absent.mp4", code, who, *rest])
    rows.append([clip, code, 9, *rest])
    tables[bome.WHOLE_TABLE] = rows + tables[bome.VAL_TABLE][1:]
    return tables
