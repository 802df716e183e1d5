"""Table 3's rows at the demo's size, on its SYNTHETIC data. Finished runs are reused.

Each row's seeds go in one folder, which is what `manet compare` takes as a side.
"""

import runpy
from argparse import ArgumentParser
from pathlib import Path

import manet
from manet.engine.config import shipped_configs
from manet.synthetic.films import generate

MAIN_ROWS = ("single_branch", "dual_branch", "fusion", "bridge_90")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=MAIN_ROWS, help="names in configs/ablations")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/ablations"))
    args = parser.parse_args()

    root = args.work_dir / "synthetic"
    generate(root)
    for row in args.rows:
        difference = runpy.run_path(str(shipped_configs()[f"ablations/{row}"]))["model"]
        for seed in range(args.seeds):
            folder = args.work_dir / row / f"seed{seed}"
            last = manet.train(
                "demo",
                data_root=root,
                work_dir=folder,
                seed=seed,
                resume=True,
                cfg_options={"model": difference},
            )
            manet.test(folder / "config.py", last)


if __name__ == "__main__":
    main()
