"""The part of a cache's key that follows the user's code."""

import importlib

import pytest

from manet.datasets.code_stamp import code_stamp


@pytest.mark.parametrize("edited", ["net", "base", "helper", "unused"])
def test_a_stamp_follows_base_classes_and_imports(edited, tmp_path, monkeypatch):
    files = {
        "net": f"import {edited}_base\nclass Net({edited}_base.Base): pass\n",
        "base": f"from {edited}_helper import scale\nclass Base: pass\n",
        "helper": "def scale(): return 1\n",
        "unused": "",
    }
    for name, text in files.items():
        (tmp_path / f"{edited}_{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    net = importlib.import_module(f"{edited}_net").Net()
    before = code_stamp([net])
    (tmp_path / f"{edited}_{edited}.py").write_text(files[edited] + "changed = True\n")
    assert (code_stamp([net]) == before) == (edited == "unused")
