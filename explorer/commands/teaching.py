"""The command `lessons`."""

from argparse import Namespace
from dataclasses import asdict

from explorer.commands import terminal
from explorer.commands.lessons import catalogue_in
from explorer.commands.stepping import rule_files
from explorer.lessons.checker import disagreements, trace_of
from explorer.lessons.model import Lesson, LessonError


def do_lessons(arguments: Namespace) -> int:
    catalogue = catalogue_in(arguments.folders)
    statuses = [_report(mistake, arguments) for mistake in catalogue.mistakes]
    with terminal.progress() as progress:
        for lesson in catalogue.lessons:
            progress(f"checking {lesson.name}")
            try:
                statuses.append(_check(lesson, arguments))
            except LessonError as mistake:
                statuses.append(_report(mistake, arguments))
    return max(statuses)


def _report(mistake: LessonError, arguments: Namespace) -> int:
    if arguments.json:
        terminal.write_json({"file": mistake.file, **terminal.error_fields(mistake)})
    return terminal.say_error(mistake, arguments)


def _check(lesson: Lesson, arguments: Namespace) -> int:
    trace = trace_of(lesson, rule_files(arguments))
    findings = disagreements(lesson, trace)
    is_wrong = any(finding.severity == "error" for finding in findings)
    steps, questions = len(trace.steps), sum(bool(page.question) for page in lesson.pages)
    if arguments.json:
        about = {"name": lesson.name, "title": lesson.title, "file": lesson.file}
        counts = {"steps": steps, "questions": questions}
        terminal.write_json({**about, **counts, "findings": list(map(asdict, findings))})
    else:
        size = f"{steps} step{'s' * (steps != 1)}, {questions} question{'s' * (questions != 1)}"
        verdict = "disagrees with the engine" if is_wrong else "agrees"
        terminal.write(None, f"{lesson.name}: {lesson.title} ({size}): {verdict}\n")
        terminal.say_findings(findings, Namespace(file=lesson.file))
    return int(is_wrong)
