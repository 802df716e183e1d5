import os
from pathlib import Path

import pytest
import torch
from helpers import SCRIPT, acting, write_coding, write_poses
from hypothesis import settings

import manet
from manet.synthetic.films import generate

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

STARTED_IN = Path.cwd()
NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=NEEDS_CUDA)])
def device(request):
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield request.param


@pytest.fixture(autouse=True)
def _isolated(tmp_path_factory, monkeypatch):
    """A fixed seed, a scratch folder, and a cache shared between tests but not with the user."""
    monkeypatch.chdir(tmp_path_factory.getbasetemp())
    torch.manual_seed(0)
    cache = tmp_path_factory.getbasetemp() / "cache"
    monkeypatch.setattr("manet.datasets.inputs.pixels.default_cache_dir", lambda: cache)


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("MANET_TEST_DATA")):
        pytest.skip("MANET_TEST_DATA names no folder of real data")
    return (STARTED_IN / folder).resolve()


@pytest.fixture(scope="session")
def synthetic(tmp_path_factory):
    """A small generated data set. Tests that change it work on a copy."""
    root = tmp_path_factory.mktemp("data") / "synthetic"
    generate(root, clips=40)
    return root


@pytest.fixture(scope="session")
def films(tmp_path_factory):
    generate(root := tmp_path_factory.mktemp("films") / "data", clips=20)
    return root


@pytest.fixture(scope="session")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    write_poses(folder / "lesson.npy", acting(SCRIPT, 26, 10))
    return manet.teach(
        write_coding(folder / "c.csv", "lesson", SCRIPT), out=folder / "m.pth", fps=10
    )
