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


OPTIONS: dict[str, dict[str, Any]] = {
    "config": dict(help="a config file, or the name of a shipped one, such as manet_bold_bome"),
    "checkpoint": dict(help="the last.pth or best.pth that training left"),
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
        "train and test a small MANet on generated data",
        (*RUN, "--cache-dir", "--shuffle-labels"),
    ),
    "train": ("train a config's model", ("config", *DATA, *RUN, "--seed", "--resume")),
    "test": ("score a checkpoint", ("config", "checkpoint", *DATA, *RUN)),
    "check": ("say what the data holds and what is wrong with it", ("config", *DATA)),
    "cache": ("cut person tubes and download weights ahead of a run", ("config", *DATA)),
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
    commands.choices["test"].add_argument("--split", choices=("val", "test"), help="default: val")
    for name in ("check", "cache"):
        commands.choices[name].add_argument(
            "--split",
            dest="splits",
            nargs="+",
            choices=("train", "val", "test"),
            help="default: train val",
        )
    return parser
