"""A student's marks on one lesson, and their page. Everything that a student wrote is escaped."""

from dataclasses import dataclass, field
from html import escape

from clutrr_lib.course.scheme import Exercise

# The page runs no script and fetches nothing.
PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
html {{ color-scheme: light dark; overflow-wrap: anywhere; }}
body {{ font-family: sans-serif; max-width: 60em; margin: 2em auto; padding: 0 1em; }}
pre {{ white-space: pre-wrap; padding: 0.7em; background: #8882; }}
</style>
<h1>{title}</h1>
{body}
</html>
"""


@dataclass
class Mark:
    exercise: Exercise
    points: float
    verdict: str
    code: list[str] = field(default_factory=list)  # the student's own cells since the check before
    doubt: str = ""  # why a zero may not be a wrong answer


def score(marks: list[Mark]) -> str:
    return f"{sum(mark.points for mark in marks):g} of {sum(mark.exercise.points for mark in marks):g}"


def page(title: str, marks: list[Mark], notes: list[str]) -> str:
    parts = [f"<p>{escape(note)}</p>" for note in notes]
    for mark in marks:
        heading = f"Exercise {mark.exercise.number}: {mark.exercise.title} ({score([mark])})"
        parts += [f"<h2>{escape(heading)}</h2>", f"<pre>{escape(mark.verdict)}</pre>"]
        if mark.doubt not in mark.verdict:
            parts.append(f"<p>{escape(mark.doubt)}</p>")
        if mark.code:
            parts += ["<p>Your cells above this check:</p>", *(f"<pre>{escape(c)}</pre>" for c in mark.code)]
    return PAGE.format(title=escape(f"{title}: {score(marks)}"), body="\n".join(parts))
