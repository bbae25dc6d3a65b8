"""Other projects' layouts of a puzzle, and the user's own, as rows in the original's layout."""

import json
import re
from collections.abc import Iterator, Mapping

from clutrr_lib.data.formats import cells
from clutrr_lib.data.formats.files import File
from clutrr_lib.data.formats.rows import COLUMNS
from clutrr_lib.data.formats.tables import Row, plain, read_table, with_fields
from clutrr_lib.errors import ClutrrError
from clutrr_lib.kinship.relations import KIND_OF, respelt

HEADINGS = {name: name for name in (*COLUMNS, "target_text")} | {"answer": "target"}
FIELDS = (*COLUMNS, "first", "second")  # the last two are the query, in a column for each person
NAMED_EDGES = ("text_story", "query", "name_map", "gender_map", "named_edges", "target_gender")
LAYOUTS = [
    {"context": "story", "query": "query"},
    {name: name for name in NAMED_EDGES},
    {"question": "story_and_question"},
]
ADVICE = "Say which is which, as in --field story=text or fields={'story': 'text'}."


def puzzle_rows(file: File, fields: Mapping[str, str]) -> Iterator[tuple[int, Row]]:
    """Each row with its line number. `fields` gives the file's own name for some of ours."""
    query = ["first", "second"] if {"first", "second"} & set(fields) else ["query"]
    required = list(dict.fromkeys(["story", *query, *fields]))
    names = with_fields(HEADINGS | ({"target_text": "target"} if "target" in fields else {}), fields)
    label = None  # the key of the answers, if there is no target and a `label` holds a relation
    rows = read_table(file, required, names, [] if fields else LAYOUTS, ADVICE)
    for number, (line, row) in enumerate(rows):
        try:
            if "first" in fields:
                row["query"] = json.dumps([row.pop("first", ""), row.pop("second", "")])
            elif "story_and_question" in row:
                row = _from_question(row)
            elif "text_story" in row and "story" not in row:
                row = _from_named_edges(row)
        except ClutrrError as error:
            raise ClutrrError(f"{file}: line {line}: {error}") from None
        if number == 0 and not {"target", "target_text"} & set(row):
            label = next((key for key in row if plain(key) == "label" and respelt(row[key]) in KIND_OF), None)
        if label in row:
            row.setdefault("target", row.pop(label))
        yield line, row


def _from_question(row: Row) -> Row:
    """The story ends in its question, and the answer reads `son-sister #### daughter`."""
    story, _, question = row.pop("story_and_question").rpartition("Question:")
    asked = re.fullmatch(r"How is \[?(.{1,200}?)\]? related to \[?(.{1,200}?)\]? ?\?", question.strip())
    if not asked:
        raise ClutrrError(f"the question does not end in 'Question: How is [B] related to [A]?'. {ADVICE}")
    second, first = asked.groups()
    pattern, _, answer = row.pop("target", "").rpartition("####")
    found = {"story": story, "query": json.dumps([first, second]), "f_comb": pattern, "target": answer}
    return row | {key: cell.strip() for key, cell in found.items() if cell.strip()}


def _from_named_edges(row: Row) -> Row:
    """People are numbers in the query and names in the edges, and `target` is only the answer's kind."""
    if empty := [key for key in NAMED_EDGES if key not in row]:
        raise ClutrrError(f"the {empty[0]} is empty.")
    names, genders = (_by_number(row.pop(key), key) for key in ("name_map", "gender_map"))
    query = [names.get(number, "") for number in re.findall(r"\d+", row["query"])]
    flat = cells.strings(row.pop("named_edges"), "named_edges")
    starts, ends, words = flat[::3], flat[1::3], flat[2::3]
    node = {name: number for number, name in enumerate(names.values())}
    if len(flat) % 3 or not {*starts, *ends} <= set(node) or [*starts, *query[1:]] != [*query[:1], *ends]:
        raise ClutrrError("named_edges should lead from the query's first person to its second.")
    story, answer = row.pop("text_story"), row.pop("target_gender")
    return row | {
        "story": story,
        "query": json.dumps(query),
        "target": answer,
        "genders": ",".join(f"{name}:{genders.get(number, '')}" for number, name in names.items()),
        "story_edges": str([(node[a], node[b]) for a, b in zip(starts, ends, strict=True)]),
        "edge_types": json.dumps(words),
    }


def _by_number(cell: str, column: str) -> dict[str, str]:
    flat = cells.strings(re.sub(r"(?<=[{ ])(\d+):", r"'\1':", cell), column)
    return dict(zip(flat[::2], flat[1::2], strict=False))
