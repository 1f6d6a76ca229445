"""`dustlab lessons`"""

import os
import shutil
from argparse import Namespace
from pathlib import Path

from dust_app.lessons.lesson import Lesson
from dust_app.lessons.reading import OWN_FOLDER, lesson_files, read_lessons
from dust_engine.errors import InputError
lazy from dust_app.lessons.sheets import notes_html

SEEDS = range(1, 6)


def main(arguments: Namespace) -> None:
    folder = Path(arguments.folder) if arguments.folder else OWN_FOLDER
    lessons = read_lessons(folder, trusted=not arguments.folder)
    try:
        if arguments.copy:
            _copy(lesson_files(folder), Path(arguments.copy))
        if arguments.notes:
            _write_notes(lessons, Path(arguments.notes))
    except OSError as error:
        raise InputError(f"Cannot save {error.filename}: {os.strerror(error.errno or 0)}.") from error
    width, faulty = max(len(lesson.name) for lesson in lessons), 0
    for lesson in lessons:
        print(
            f"{lesson.name:{width}}  {sum(lesson.notes.minutes.values()):3} min  {lesson.title}", flush=True
        )
        faults = list(lesson.faults(SEEDS)) if arguments.check else []
        faulty += bool(faults)
        for fault in faults:
            print(f"  {fault}")
    if faulty:
        raise InputError(f"The notes of {faulty} of these lessons do not hold on every seed.")
    if arguments.check:
        print(f"Every solution passes, every wrong one fails and every claim holds, on {len(SEEDS)} seeds.")


def _copy(files: list[Path], folder: Path) -> None:
    for path in files:
        if (folder / path.name).exists():
            raise InputError(f"{folder / path.name} exists, and may hold your edits. Copy to another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path in files:
        shutil.copyfile(path, folder / path.name)


def _write_notes(lessons: tuple[Lesson, ...], path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--notes needs a file name that ends in .html, not {path.name}.")
    notes = notes_html(lessons)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(notes, encoding="utf-8")
