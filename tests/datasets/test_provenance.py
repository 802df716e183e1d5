"""What is in both train and val is noticed, however the tables spell it."""

import pytest
from helpers import counting_video, own_dataset

from manet import ManetError
from manet.datasets.provenance import check_apart


def notes(root, train, val, allow=False):
    for name in "abA":
        counting_video(root / f"videos/{name}.mp4", 8)
    trained = own_dataset(root, train, split="train", cache=False).samples
    return check_apart(trained, own_dataset(root, val, cache=False).samples, "val", allow)


@pytest.mark.parametrize(
    ("train", "val", "note"),
    [
        ("group\na.mp4,1,0,Anna", "group\nb.mp4,1,0,ANNA", "1 mood rows share their group"),
        ("Subject\na.mp4,1,0,7", "subject\nb.mp4,1,0,7", "1 mood rows share their group"),
        ("group\na.mp4,1,0,anna", "notes\nb.mp4,1,0,x", "Only one of train and val names"),
    ],
)
def test_shared_people_are_noted(train, val, note, tmp_path):
    (found,) = notes(tmp_path, f"video,happy,sad,{train}", f"video,happy,sad,{val}")
    assert found.startswith(note)


def test_the_same_row_in_both_is_an_error_unless_it_is_allowed(tmp_path):
    train, val = "video,happy,sad\na.mp4,1,0", "video,happy,sad\nb.mp4,0,1\nA.mp4,1,0"
    with pytest.raises(ManetError, match="1 rows of the val split are training rows too"):
        notes(tmp_path, train, val)
    assert len(notes(tmp_path, train, val, allow=True)) == 1
    assert notes(tmp_path, train, "video,happy,sad\nb.mp4,0,1") == []
