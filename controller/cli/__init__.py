"""The command line. A command's module imports what is heavy only when it runs, so `--help` is quick."""

import io
import os
import sys
from importlib.machinery import PathFinder
from importlib.metadata import EntryPoint, entry_points, version
from pathlib import Path
from typing import Annotated, Any

import typer

from controller.errors import Refused

SiteFile = Annotated[Path, typer.Argument(metavar="SITE", help="The site file.", show_default=False)]
SiteFiles = Annotated[
    list[Path],
    typer.Argument(metavar="SITE", help="One or more site files, or folders of them.", show_default=False),
]

OWN_COMMANDS = {
    "Set up": ("init", "profiles", "check", "probe", "commission"),
    "Operate": ("run", "status", "hold", "resume", "lockout", "release"),
    "Review": ("report", "dashboard", "export"),
}
TRAINING_LIBRARIES = {"fastexcel", "jax", "joblib", "matplotlib", "onnx", "optax", "polars", "scipy"}
REFUSED = 2


def _commands() -> dict[str, tuple[str, EntryPoint]]:
    own = {
        name: (panel, EntryPoint(name, f"controller.cli.{name}:{name}", "airwarden.commands"))
        for panel, names in OWN_COMMANDS.items()
        for name in names
    }
    return own | {e.name: ("Simulate and learn", e) for e in entry_points(group="airwarden.commands")}


def _show_version(asked: bool) -> None:
    if asked:
        print(f"airwarden {version('airwarden')}")
        raise typer.Exit


def _airwarden(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Run a room's air-handling equipment on a learned policy, behind rules that the policy cannot break."""


def _shadows_our_packages(folder: str) -> bool:
    theirs = Path(folder).resolve() != Path(__file__).resolve().parents[2]
    return theirs and any(PathFinder.find_spec(name, [folder]) for name in ("models", "simulators"))


def _with_bare_flags(command: Any) -> Any:
    """Typer's help puts `<bool>` after a flag, as if it took a value."""
    for option in command.get_params(typer.Context(command)):
        if getattr(option, "is_flag", False):
            option.metavar = ""
    for each in getattr(command, "commands", {}).values():
        _with_bare_flags(each)
    return command


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the arrays are small, and its idle threads spin
    sys.path.sort(key=_shadows_our_packages)  # a `models.py` of the user's own must not stand in for ours
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console that has no ° must not stop a command
        sys.stdout.reconfigure(errors="replace")
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_airwarden)
    commands = _commands()
    for name in [word for word in sys.argv[1:2] if word in commands] or commands:
        panel, command = commands[name]
        app.command(name, rich_help_panel=panel)(command.load())
    try:
        _with_bare_flags(typer.main.get_command(app))(prog_name="airwarden")
    except Refused as refusal:
        print(refusal, file=sys.stderr)
        sys.exit(REFUSED)
    except ModuleNotFoundError as missing:
        if missing.name not in TRAINING_LIBRARIES:
            raise
        print(f"This needs {missing.name}: install Airwarden with its [train] extra.", file=sys.stderr)
        sys.exit(REFUSED)
