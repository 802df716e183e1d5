"""Each command's arguments, which are those of the function of the same name."""

from argparse import SUPPRESS, Action, ArgumentParser, Namespace
from importlib.metadata import version
from typing import Any


class _CfgOptions(Action):
    """mmengine's KEY=VALUE syntax, imported only when it is used."""

    def __call__(self, parser: ArgumentParser, namespace: Namespace, values: Any, *_: Any) -> None:
        from mmengine.config import DictAction

        if wrong := [value for value in values if "=" not in value]:
            parser.error(f"--cfg-options takes KEY=VALUE, not '{wrong[0]}'")
        DictAction(self.option_strings, self.dest)(parser, namespace, values)


RUN_IS = "a file of scores, a tested run's folder, a folder of seeds, or a quoted pattern"
OPTIONS: dict[str, dict[str, Any]] = {
    "config": dict(help="a config file, or the name of a shipped one, such as manet_bold_bome"),
    "which": dict(nargs="?", choices=("manet", "body-language"), default="manet"),
    "checkpoint": dict(help="the last.pth or best.pth that training left"),
    "runs": dict(nargs="+", metavar="RUN", help=RUN_IS),
    "run_a": dict(metavar="RUN_A", help=RUN_IS),
    "run_b": dict(metavar="RUN_B", help="the same, for the side that may be better"),
    "--labels": dict(metavar="CSV", help="a BoLD, BoME or own table (default: the run's own)"),
    "--out": dict(metavar="PATH", help="a figure's .png, .pdf or .svg; for score, a new folder"),
    "--classes": dict(nargs="+", metavar="NAME", help="classes or tasks (default: all)"),
    "--rows": dict(type=int, metavar="N", help="how many samples (default: 6)"),
    "--launcher": dict(
        choices=("none", "pytorch", "slurm"), help="default: pytorch under torchrun"
    ),
    "--data-root": dict(metavar="DIR", help="the folder with annotations/, videos/ and joints/"),
    "--work-dir": dict(metavar="DIR", help="where results and logs go"),
    "--cache-dir": dict(metavar="DIR", help="where person tubes are kept"),
    "--device": dict(help="cpu, cuda or cuda:N (default: cuda if there is one)"),
    "--seed": dict(type=int, metavar="N", help="default: the config's, else a random one"),
    "--resume": dict(action="store_true", help="continue from the work dir's last.pth, if any"),
    "--shuffle-labels": dict(action="store_true", help="a control, which should score at chance"),
    "--cfg-options": dict(action=_CfgOptions, nargs="+", metavar="K=V", help="change the config"),
}
DATA = ("--data-root", "--cache-dir", "--cfg-options")
RUN = ("--work-dir", "--device")
COMMANDS = {
    "demo": (
        "train and test on generated data",
        ("which", *RUN, "--cache-dir", "--shuffle-labels"),
    ),
    "train": (
        "train a config's model",
        ("config", *DATA, *RUN, "--seed", "--resume", "--launcher"),
    ),
    "test": ("score a checkpoint", ("config", "checkpoint", *DATA, *RUN, "--launcher")),
    "check": ("say what the data holds and what is wrong with it", ("config", *DATA, "--work-dir")),
    "cache": ("cut person tubes and download weights ahead of a run", ("config", *DATA)),
    "score": ("metrics with intervals; several runs are ensembled", ("runs", "--labels", "--out")),
    "compare": ("is the difference between two runs real?", ("run_a", "run_b", "--labels")),
    "curves": ("draw precision against recall", ("runs", "--labels", "--classes", "--out")),
    "strips": (
        "draw frames with their true and predicted labels",
        ("config", "runs", "--data-root", "--cfg-options", "--labels", "--rows", "--out"),
    ),
}


def build_parser() -> ArgumentParser:
    parser = ArgumentParser("manet", description="Read emotion from body movement.")
    parser.add_argument("--version", action="version", version=version("manet"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (summary, options) in COMMANDS.items():
        # What is not given is left to the function's own default.
        command = commands.add_parser(
            name, help=summary, description=summary, argument_default=SUPPRESS
        )
        for option in options:
            command.add_argument(option, **OPTIONS[option])
    for name in ("test", "strips"):
        commands.choices[name].add_argument("--split", choices=("val", "test"), help="default: val")
    commands.choices["strips"].add_argument("--seed", type=int, help="picks the samples")
    for name in ("check", "cache"):
        commands.choices[name].add_argument(
            "--split",
            dest="splits",
            nargs="+",
            choices=("train", "val", "test"),
            help="default: train val",
        )
    return parser
