"""`indoubt workshop` and `indoubt workshop exercise`."""

import argparse
import shlex
from pathlib import Path
from typing import Any

import indoubt
lazy from indoubt_workshop.course.lesson import SERVICE, find_lesson, lessons, write_files
lazy from indoubt_workshop.page.server import serve

_LAST_PORT = 65535


def add_command(commands: Any) -> None:
    parser = commands.add_parser("workshop", help="learn these failures on a local page, one real run at a time")
    parser.add_argument("--lesson", default="1", help="the number or name of the one to open (default: 1)")
    parser.add_argument("--port", type=int, default=0, help="on 127.0.0.1 (default: any free one)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.set_defaults(handler=_workshop)

    exercise = parser.add_subparsers(title="commands", metavar="[exercise]").add_parser(
        "exercise", prog="indoubt workshop exercise", help="copy a lesson's broken service into a folder, to fix"
    )
    exercise.add_argument("lesson", metavar="LESSON", help="its number or name")
    exercise.add_argument("folder", metavar="FOLDER", nargs="?", type=Path, help="default: the lesson's name")
    exercise.add_argument("--solution", action="store_true", help="copy it with the lesson's fix applied")
    exercise.set_defaults(handler=_exercise)


def _workshop(options: argparse.Namespace) -> int:
    if not 0 <= options.port <= _LAST_PORT:
        raise indoubt.ConfigError(f"--port: expected 0 to {_LAST_PORT}, not {options.port}")
    serve(lessons(), find_lesson(options.lesson), options.port, opens_browser=not options.no_browser)
    return 0


def _exercise(options: argparse.Namespace) -> int:
    lesson = find_lesson(options.lesson)
    folder = options.folder or Path(lesson.name + "-solution" * options.solution)
    write_files(lesson.exercise(fixed=options.solution), folder)
    terminal = indoubt.Terminal()
    terminal.say(f"Lesson {lesson.number}: {lesson.title}", "bold")
    terminal.say(f"The {'fix' if options.solution else 'defect'} is in {folder / SERVICE}. To grade it:")
    terminal.say(f"  indoubt run {shlex.quote(str(folder))}")
    return 0
