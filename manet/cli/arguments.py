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
    "which": dict(nargs="?", choices=("manet", "body-language", "review"), default="manet"),
    "checkpoint": dict(help="the last.pth or best.pth that training left"),
    "runs": dict(nargs="+", metavar="RUN", help=RUN_IS),
    "model": dict(help="a checkpoint or a taught model"),
    "inputs": dict(nargs="+", metavar="INPUT", help="a video, pose output, or a folder of them"),
    "codings": dict(
        nargs="+",
        metavar="CODING",
        help="a table, a file of ELAN, BORIS or Datavyu, or a folder of them; then any corrections",
    ),
    "results": dict(help="a folder that predict wrote"),
    "corrections": dict(nargs="*", metavar="CODING", help="such as a doubtful.csv with verdicts"),
    "--port": dict(type=int, metavar="N", help="default: any that is free"),
    "--no-browser": dict(action="store_false", dest="browser", help="only print the address"),
    "--poses": dict(metavar="PATH", help="joints or another tool's output, or a folder of them"),
    "--fps": dict(
        type=float,
        metavar="N",
        help="the rate of imported poses, or of a coding's frames; "
        "for a video alone, how often to estimate poses (default: 15)",
    ),
    "--layout": dict(
        choices=("coco", "openpose18", "body25", "body25b", "mediapipe"),
        help="the order of imported joints",
    ),
    "--size": dict(metavar="WxH", help="the picture that imported joints were found in"),
    "--orientation": dict(
        choices=("upright", "y-up", "any"), help="of imported joints (default: upright)"
    ),
    "--recording": dict(metavar="NAME", help="for a coding that names no video, or several"),
    "--coder": dict(metavar="NAME", help="whose coding to use, where there are several"),
    "--against": dict(metavar="NAME", help="the second coder, where a file holds several"),
    "--tolerance": dict(type=float, metavar="S", help="within which events match (default: 0.5)"),
    "--include-taught": dict(action="store_true", help="also score what the model was taught from"),
    "--estimator": dict(
        nargs="+",
        metavar="MODEL",
        help="lightweight, balanced (default), performance or DETECTOR.onnx POSE.onnx; "
        "or mediapipe, or FILE.task",
    ),
    "--tiers": dict(
        nargs="+", metavar="NAME", help="the ELAN tiers, or a table's columns, that hold the coding"
    ),
    "--complete": dict(action="store_true", help="whatever is not coded is background"),
    "--person": dict(help="only this id or name"),
    "--video": dict(action="store_true", help="also write each video with skeletons and labels"),
    "--window": dict(
        type=float, metavar="S", help="seconds (default: 4, or 30 for a second stage)"
    ),
    "--smooth": dict(type=float, metavar="S", help="seconds to average scores over"),
    "--shortest": dict(type=float, metavar="S", help="the least length of a bout"),
    "--peak": dict(type=float, metavar="P", help="the score that a gesture's bout must reach"),
    "--threshold": dict(type=float, metavar="P", help="for multi-label bouts (default: 0.5)"),
    "--first-stage": dict(metavar="MODEL", help="for a second stage that does not hold its own"),
    "--features": dict(nargs="+", metavar="[NAME=]FILE", help="for a stream of stored features"),
    "--weights": dict(type=float, nargs="+", metavar="W", help="each RUN's share in an ensemble"),
    "--csv": dict(action="store_true", help="also write the joints as a tidy table"),
    "--plugins": dict(nargs="+", metavar="FILE.py", help="with your own measures or estimators"),
    "--bin": dict(type=float, metavar="S", help="seconds in a row (default: the whole recording)"),
    "--bouts": dict(metavar="PATH", help="a coding, or predict's results: a row for each bout"),
    "--labels": dict(
        metavar="CSV", help="a BoLD, BoME or own table, or a coding (default: the run's own)"
    ),
    "--out": dict(metavar="PATH", help="a figure's .png, .pdf or .svg; for score, a new folder"),
    "--classes": dict(nargs="+", metavar="NAME", help="classes or tasks (default: all)"),
    "--rows": dict(type=int, metavar="N", help="how many samples (default: 6)"),
    "--launcher": dict(
        choices=("none", "pytorch", "slurm"), help="default: pytorch under torchrun"
    ),
    "--data-root": dict(metavar="DIR", help="the folder with annotations/, videos/ and joints/"),
    "--work-dir": dict(metavar="DIR", help="where results and logs go"),
    "--cache-dir": dict(metavar="DIR", help="where tubes, features and pose models are kept"),
    "--device": dict(help="cpu, cuda or cuda:N (default: cuda if there is one)"),
    "--seed": dict(type=int, metavar="N", help="default: the config's, else a random one"),
    "--resume": dict(action="store_true", help="continue from the work dir's last.pth, if any"),
    "--shuffle-labels": dict(action="store_true", help="a control, which should score at chance"),
    "--cfg-options": dict(action=_CfgOptions, nargs="+", metavar="K=V", help="change the config"),
}
DATA = ("--data-root", "--cache-dir", "--cfg-options")
RUN = ("--work-dir", "--device")
IMPORT = ("--fps", "--layout", "--size", "--orientation")
AGREEMENT = ("--against", "--tolerance", "--include-taught")
CODING = ("--tiers", "--recording", "--coder")
POSES = (*IMPORT, "--estimator", "--device", "--cache-dir")
BOUTS = ("--window", "--smooth", "--shortest", "--peak", "--threshold")
COMMANDS = {
    "demo": (
        "train and test on generated data",
        ("which", *RUN, "--cache-dir", "--shuffle-labels", "--no-browser"),
    ),
    "train": (
        "train a config's model",
        ("config", *DATA, *RUN, "--seed", "--resume", "--launcher"),
    ),
    "test": ("score a checkpoint", ("config", "checkpoint", *DATA, *RUN, "--launcher")),
    "check": ("say what the data holds and what is wrong with it", ("config", *DATA, "--work-dir")),
    "cache": ("prepare weights, tubes and features ahead of a run", ("config", *DATA, "--device")),
    "features": ("write each frozen stream's features", ("config", *DATA, "--device")),
    "export": ("write a checkpoint's model as ONNX", ("checkpoint",)),
    "score": (
        "metrics of a run or an ensemble; agreement of results, or a coding, with a coder",
        ("runs", "--labels", "--weights", "--out", "--fps", *CODING, *AGREEMENT),
    ),
    "compare": ("a table of runs, and their differences from the first", ("runs", "--labels")),
    "curves": ("draw precision against recall", ("runs", "--labels", "--classes", "--out")),
    "strips": (
        "draw frames with their true and predicted labels",
        ("config", "runs", "--data-root", "--cfg-options", "--labels", "--rows", "--out"),
    ),
    "poses": (
        "from a video or another tool's output to tracked joints",
        ("inputs", *POSES, "--csv", "--plugins"),
    ),
    "measure": (
        "movement, posture and synchrony, with nothing to train",
        ("inputs", "--poses", "--bin", "--bouts", *CODING, "--plugins", *POSES),
    ),
    "teach": (
        "learn body language from a few coded examples",
        ("codings", "--poses", *IMPORT, *CODING, "--complete"),
    ),
    "predict": (
        "who did what when, with a report",
        (
            "model",
            "inputs",
            "--poses",
            "--person",
            "--video",
            "--first-stage",
            "--features",
            *BOUTS,
            *POSES,
        ),
    ),
    "summarize": ("the tables again, from corrected bouts", ("results", "corrections", "--bin")),
    "review": (
        "code, teach and correct in the browser",
        ("inputs", "--poses", "--port", "--no-browser", *POSES),
    ),
    "clips": ("cut footage into clips, with a sheet to code", ("inputs", "--poses", *POSES)),
}


OUT = dict(teach="MODEL", export="FILE.onnx") | dict.fromkeys(
    ("poses", "predict", "clips", "features", "measure", "review"), "DIR"
)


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
    for name, what in OUT.items():
        commands.choices[name].add_argument("--out", metavar=what, required=True)
    commands.choices["compare"].add_argument("--out", metavar="FILE", help=".md, .csv or .tex")
    commands.choices["strips"].add_argument("--seed", type=int, help="picks the samples")
    for name in ("check", "cache", "features"):
        commands.choices[name].add_argument(
            "--split",
            dest="splits",
            nargs="+",
            choices=("train", "val", "test"),
            help="default: train val",
        )
    return parser
