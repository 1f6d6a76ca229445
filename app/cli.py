"""The `dustlab` command. Each subcommand imports what it needs, so `--help` and `list` are instant."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from dust_engine import catalogue
from dust_engine.errors import InputError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def _setting(typed: str) -> tuple[str, str]:
    key, equals, value = typed.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{typed!r} must have the form KEY=VALUE")
    return key.strip(), value.strip()


def _add_scene_arguments(parser: argparse.ArgumentParser, usual: str) -> None:
    parser.add_argument("scenario", nargs="?", help=f"a preset's name or a TOML file (default: {usual})")
    parser.add_argument(
        "--set", action="append", type=_setting, default=[], metavar="KEY=VALUE", help="change a setting"
    )
    _add_model_argument(parser)


def _add_scenario_arguments(parser: argparse.ArgumentParser) -> None:
    _add_scene_arguments(parser, "station")
    parser.add_argument(
        "--data", action="append", default=[], metavar="FILE", help="replay a file of real data"
    )
    parser.add_argument("--example", metavar="NAME", help="download and replay zara01 or students003")


def _seconds(typed: str) -> float:
    if not 0 <= (seconds := float(typed)) <= 86_400:
        raise argparse.ArgumentTypeError(f"{typed!r} must be a number of seconds from 0 to 86,400")
    return seconds


def _add_feed_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("live feeds").add_argument
    add(
        "--feed",
        metavar="SOURCE",
        help="follow a growing file, - (standard input) or a GTFS-realtime address",
    )
    add("--poll", type=_seconds, metavar="S", help="seconds between requests to an address (default: 15)")
    add("--wait", type=_seconds, metavar="S", help="how late a row may be (default: 1, or 60 for buses)")
    add("--give-up", type=_seconds, metavar="S", help="end after this long with no new rows (default: never)")


def _add_own_data(arguments: argparse.Namespace) -> None:
    if hasattr(arguments, "feed"):
        if "-" in arguments.data and not arguments.feed:
            arguments.feed, arguments.data = "-", [name for name in arguments.data if name != "-"]
        if not arguments.feed and (arguments.poll, arguments.wait, arguments.give_up) != (None,) * 3:
            raise InputError("--poll, --wait and --give-up need --feed.")
    if any("://" in name for name in getattr(arguments, "data", ())):
        raise InputError("--data takes files. To poll a GTFS-realtime address, use --feed.")
    if getattr(arguments, "example", None):
        examples = import_module("dust_engine.data.examples")
        if arguments.data or getattr(arguments, "feed", None):
            raise InputError("--example is a file of its own. Leave out --data and --feed.")
        try:
            arguments.data = [str(examples.fetch_example(arguments.example))]
        except examples.Unavailable as reason:
            if arguments.command != "serve":
                raise
            arguments.set = [pair for pair in arguments.set if not pair[0].startswith("data.")]
            print(f"{reason} Opening without it.", file=sys.stderr)
        else:
            arguments.set = [*examples.SETTINGS.items(), *arguments.set]


def _add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", action="append", default=[], metavar="FILE", help="add a model from your own Python file"
    )


def _add_own_models(arguments: argparse.Namespace) -> None:
    """The first of them is the scenario, unless another is named."""
    for file in getattr(arguments, "model", ()):
        name = import_module("dust_engine.plugins").add_model(file)
        if getattr(arguments, "scenario", "") is None and "model.name" not in dict(arguments.set):
            arguments.scenario = name


def _add_output_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", help="save the results in this folder")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _add_study_arguments(parser: argparse.ArgumentParser) -> None:
    _add_scenario_arguments(parser)
    parser.add_argument("--repeats", type=int, metavar="N", help="how many truths every choice is tried on")
    parser.add_argument("--target", type=float, metavar="ERROR", help="find the least that stays under this")
    parser.add_argument("--score", metavar="NAME", help="a score of `run --json` (default: error.analysis)")
    parser.add_argument("--workers", type=int, metavar="N", help="local processes (default: one a core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    _add_output_arguments(parser)


def _add_analysis_arguments(parser: argparse.ArgumentParser, name: str) -> None:
    analysis = catalogue.load("analysis", name)
    files_help = analysis.files_help.replace("%", "%%")
    if analysis.usual_scenario:
        _add_scene_arguments(parser, analysis.usual_scenario)
    elif files_help:
        parser.add_argument("files", nargs="*", metavar="FILE", help=files_help)
    if files_help:
        shown = files_help if analysis.usual_scenario else argparse.SUPPRESS
        parser.add_argument("--data", action="append", default=[], metavar="FILE", help=shown)
    for key, setting in analysis.declared().items():
        form: dict[str, Any] = {"metavar": "|".join(getattr(setting, "objects", ())) or "VALUE"}
        if isinstance(setting.default, bool):
            form = {"action": argparse.BooleanOptionalAction}
        usual = f" (default: {setting.default} {setting.metadata['unit']}".rstrip() + ")"
        doc = (setting.doc + usual * (setting.default != "")).replace("%", "%%")
        parser.add_argument(
            f"--{key.replace('_', '-')}", dest=f"own.{key}", default=argparse.SUPPRESS, help=doc, **form
        )
    _add_output_arguments(parser)


def _parser(command: str = "") -> argparse.ArgumentParser:
    """Of the analyses, only the `command` is imported for its options."""
    parser = _Parser(
        prog="dustlab", description="Watch a simulation drift from reality, and data pull it back."
    )
    commands = parser.add_subparsers(dest="command", required=True)

    serve = commands.add_parser("serve", help="open the dashboard (the default)")
    _add_scenario_arguments(serve)
    _add_feed_arguments(serve)
    serve.add_argument("--port", type=int, metavar="N", help="default: 5006, or a free port if that is taken")
    serve.add_argument("--lessons", metavar="FOLDER", help="serve these lessons in place of DustLab's own")
    serve.add_argument("--story", metavar="FILE", help="give a talk from your own story")
    serve.add_argument("--no-browser", action="store_true", help="do not open a browser")
    serve.add_argument("--no-warm-up", action="store_true", help="do not compile other models ahead of use")
    add = serve.add_argument_group("classrooms").add_argument
    add("--classroom", action="store_true", help="listen on the local network, behind a join code")
    add("--address", metavar="IP", help="listen on this address alone (default: all of this machine's)")
    add("--processes", type=int, metavar="N", help="default: one for each core, up to 4")

    listing = commands.add_parser("list", help="list the presets, models, sensors, filters and analyses")
    listing.add_argument("--settings", action="store_true", help="list every setting instead, as Markdown")
    _add_model_argument(listing)

    check = commands.add_parser("check", help="say what in a model of your own breaks the contract")
    check.add_argument("file", help="the model's Python file, or the name of an installed one")

    run = commands.add_parser("run", help="run one scenario and print its scores")
    _add_scenario_arguments(run)
    _add_feed_arguments(run)
    _add_output_arguments(run)

    export = commands.add_parser("export", help="save a run as an HTML player, a GIF, an MP4 and plots")
    _add_scenario_arguments(export)
    add = export.add_argument
    add("--format", default="html,gif,mp4,plots", metavar="A,B", help="default: %(default)s")
    add("--start", type=int, default=0, metavar="TICK", help="the first tick to show")
    add("--frames", type=int, default=150, metavar="N", help="at most this many (default: %(default)s)")
    add("--fps", type=int, default=10, metavar="N", help="frames a second (default: %(default)s)")
    add("--width", type=int, default=1280, metavar="PIXELS", help="of images (default: %(default)s)")
    add("--beside", metavar="FILTER", help="the second pane: a filter, none (no data) or nothing")
    _add_output_arguments(export)

    lessons = commands.add_parser("lessons", help="list, copy and check lessons, and write teachers' notes")
    lessons.add_argument("folder", nargs="?", help="a folder of lesson files (default: DustLab's own)")
    lessons.add_argument("--copy", metavar="DIR", help="copy the lesson files here, to edit")
    lessons.add_argument("--notes", metavar="FILE", help="write the teachers' notes to this HTML file")
    lessons.add_argument("--check", action="store_true", help="run each solution and claim on five seeds")

    sweep = commands.add_parser(
        "sweep", help="vary settings, or run a study, to find how much data is needed"
    )
    sweep.add_argument(
        "--vary", action="append", type=_setting, default=[], metavar="KEY=A,B,C", help="try these values"
    )
    _add_study_arguments(sweep)

    place = commands.add_parser(
        "place", help="choose where to put cameras (default scenario: station-counts)"
    )
    place.add_argument("--cameras", type=int, metavar="N", help="default: 4, or with --target at most 12")
    place.add_argument(
        "--radius", type=float, metavar="METRES", help="default: that of the scenario's cameras"
    )
    place.add_argument("--random", type=int, metavar="N", help="random choices to check against (default: 9)")
    _add_study_arguments(place)

    for name, (_, summary) in catalogue.entries("analysis").items():
        brief = (summary[:1].lower() + summary[1:]).rstrip(".").replace("%", "%%")
        analysis = commands.add_parser(name, help=brief, description=summary)
        if name == command:
            _add_analysis_arguments(analysis, name)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help")):
        words.insert(0, "serve")
    try:
        arguments = _parser(words[0]).parse_args(words)
        _add_own_models(arguments)
        _add_own_data(arguments)
        module = "_analysis" if arguments.command in catalogue.entries("analysis") else arguments.command
        import_module(f"dust_app.commands.{module}").main(arguments)
    except InputError as refusal:
        print(f"dustlab: {refusal}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
