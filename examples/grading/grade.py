#!/usr/bin/env python3
"""Grades MPI programs that nobody has read, against the teacher's solution.

A submission passes at a rank count if `wasmpi check` finds no error, and it prints
the same lines as the solution, in any order.
"""

import argparse
import csv
import json
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCE_SUFFIXES = {".c", ".cc", ".cpp", ".cxx"}
PASSED = "pass"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("solution", type=Path, help="the teacher's source file")
    add("submissions", type=Path, help="has a folder for each student")
    add("results", type=Path, help="gets a folder of feedback for each student")
    add("--ranks", type=int, nargs="+", default=[2, 5], help="default: 2 5")
    add("--arguments", type=shlex.split, default=[], help="for the programs")
    add("--input", type=Path, help="a file for their standard input")
    add("--time-limit", default="30s", help="for one run; default: 30s")
    add("--memory-limit", default="256M", help="for one rank; default: 256M")
    add("--jobs", type=int, default=2, help="runs at a time; default: 2")
    return parser.parse_args()


def check(
    source: Path, ranks: int, feedback: Path, options: argparse.Namespace
) -> tuple[str, list[list[bytes]]]:
    """Gives how the run ended, and the words of each line that it printed."""
    stem = feedback / f"{ranks}-ranks"
    report = stem.with_suffix(".json")
    report.unlink(missing_ok=True)
    run = subprocess.run(
        ["wasmpi", "check", "-n", str(ranks), "--seed", "1"]
        + ["--time-limit", options.time_limit, "--memory-limit", options.memory_limit]
        + ["--output-limit", "1M", "--report", str(report)]
        + ["--timeline", str(stem.with_suffix(".html"))]
        + [str(source.absolute()), *options.arguments],
        input=options.input.read_bytes() if options.input else b"",
        capture_output=True,
        check=False,
    )
    stem.with_suffix(".txt").write_bytes(run.stdout + run.stderr)
    if not report.exists():
        sys.exit(run.stderr.decode(errors="replace"))
    # A program can exit with any status and print anything, but cannot touch the report.
    result = json.loads(report.read_text(encoding="utf-8"))
    errors = [one["kind"] for one in result["findings"] if one["severity"] == "error"]
    lines = sorted(line.split() for line in run.stdout.splitlines() if line.strip())
    return (errors or [result["outcome"]])[0], lines


def grade(
    student: Path, expected: dict[int, list[list[bytes]]], options: argparse.Namespace
) -> list[str]:
    """Gives a verdict for each rank count."""
    files = [file for file in student.iterdir() if not file.name.startswith(".")]
    sources = [file for file in files if file.suffix in SOURCE_SUFFIXES]
    # A link, which an archive or a repository can hold, might lead to the solution.
    if len(sources) != 1 or sources[0].is_symlink() or student.is_symlink():
        return ["needs-one-source-file"] * len(expected)
    feedback = options.results / student.name
    feedback.mkdir(exist_ok=True)
    verdicts = []
    for ranks, right_lines in expected.items():
        ending, lines = check(sources[0], ranks, feedback, options)
        if ending == "ok":
            ending = PASSED if lines == right_lines else "wrong-output"
        verdicts.append(ending)
    return verdicts


def main() -> None:
    options = parse_options()
    if not shutil.which("wasmpi"):
        sys.exit("wasmpi is not on the PATH")
    folders = sorted(path for path in options.submissions.iterdir() if path.is_dir())
    students = [folder for folder in folders if not folder.name.startswith(".")]
    if not students:
        sys.exit(f"{options.submissions} needs a folder for each student")
    options.results.mkdir(parents=True, exist_ok=True)
    expected = {}
    for ranks in options.ranks:
        ending, lines = check(options.solution, ranks, options.results, options)
        if ending != "ok":
            sys.exit(f"the solution fails; see {options.results}/{ranks}-ranks.txt")
        expected[ranks] = lines

    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["student", "passed", *(f"{ranks} ranks" for ranks in expected)])
    with ThreadPoolExecutor(options.jobs) as pool:
        rows = pool.map(lambda student: grade(student, expected, options), students)
        for student, verdicts in zip(students, rows):
            # A spreadsheet would take such a name for a formula.
            quote = "'" if student.name.lstrip().startswith(tuple("=+-@")) else ""
            table.writerow([quote + student.name, verdicts.count(PASSED), *verdicts])


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(str(error))
