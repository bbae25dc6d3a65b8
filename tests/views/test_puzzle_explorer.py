from dataclasses import replace
from html import escape, unescape

import pytest

import clutrr_lib as cl
from clutrr_lib.data.off_path.puzzles import why
from clutrr_lib.data.stories import MISSTATED
from clutrr_lib.kinship.relations import KIND_OF
from clutrr_lib.kinship.rules import SOUND
from clutrr_lib.views.widgets import puzzle_explorer
from clutrr_lib.views.widgets.verdicts import judged_proof


def page(widget):
    """All the HTML in a widget."""
    children = getattr(widget, "children", ())
    return " ".join(map(page, children)) if children else unescape(str(getattr(widget, "value", "")))


def test_each_control_redraws_the_puzzle():
    explorer, options = cl.puzzle_explorer(), {}
    changes = {"k": 5, "noise": "supporting", "rules": "original", "templates": "plain", "seed": 4}
    for name, value in changes.items():
        before, options[name] = explorer.story.value, value
        getattr(explorer, name).value = value
        assert explorer.puzzle == cl.make_puzzle(**options)
        assert explorer.story.value != before
        assert escape(str(explorer.puzzle.facts[-1])) in explorer.family.value


def test_the_answer_is_hidden_until_asked_for_and_again_for_the_next_puzzle():
    explorer = cl.puzzle_explorer(noise="supporting")
    puzzle = explorer.puzzle
    assert puzzle.question in page(explorer.view) and puzzle.question in explorer.still().get_label()
    assert puzzle.answer not in page(explorer.view) + explorer.still().get_label()
    explorer.reveal.value = True
    assert f"<b>{puzzle.answer}</b>. Solver's verdict: entailed" in page(explorer.view)
    assert all(str(step) in page(explorer.view) for step in puzzle.proof)
    assert "Unsound" not in page(explorer.view)
    explorer.seed.value = 1
    assert not explorer.reveal.value and "verdict" not in page(explorer.view) and not explorer.proof.value


def test_an_impossible_answer_is_not_shown_as_proved():
    explorer = cl.puzzle_explorer(3, rules="original", seed=4)
    explorer.reveal.value = True
    assert "verdict: wrong" in explorer.answer.value and "Answer:" not in explorer.answer.value
    assert "Unsound" in explorer.proof.value and "In no family is" in explorer.proof.value


def test_just_the_steps_with_an_unsound_rule_are_marked():
    marks = []
    for puzzle in cl.generate([], [5], test_rows=30, rules="original").test:
        for step, line in zip(puzzle.proof, judged_proof(puzzle, "entailed"), strict=True):
            first, second, result = (KIND_OF[fact.relation] for fact in step)
            marks.append("Unsound" in line)
            assert marks[-1] == (SOUND.get((first, second)) != result)
    assert any(marks) and not all(marks)


def test_an_off_path_puzzle_shows_what_rules_out_the_other_family():
    explorer = cl.puzzle_explorer(noise="off-path", seed=1)
    assert not explorer.rivals.value
    explorer.reveal.value = True
    puzzle = explorer.puzzle
    [rival] = set(cl.solve(puzzle.chain, puzzle.genders, puzzle.query).possible) - {puzzle.answer}
    assert "verdict: entailed" in explorer.answer.value
    assert all(line in unescape(explorer.proof.value) for line in why(puzzle))
    assert f"Possible: {puzzle.answer}:" in explorer.rivals.value
    assert f"Ruled out: {rival}:" in explorer.rivals.value


@pytest.mark.parametrize(
    ("template", "note"),
    [(MISSTATED.read_text().splitlines()[1], "misstates or omits"), ("crowd:0", "may misstate")],
)
def test_a_crowd_story_comes_with_a_note(monkeypatch, template, note):
    puzzle = cl.make_puzzle(2)
    assert "misstate" not in page(cl.puzzle_explorer(2).view)
    crowds = replace(puzzle, templates=(template,))
    monkeypatch.setattr(puzzle_explorer, "make_puzzle", lambda *_, **__: crowds)
    assert note in cl.puzzle_explorer(2).story.value


def test_an_error_takes_the_place_of_the_puzzle_until_it_is_put_right():
    explorer = cl.puzzle_explorer()
    body = explorer.view.children[-1]
    explorer.seed.value = 2**70
    assert "seed must be a whole number" in explorer.error.value and body.layout.display == "none"
    explorer.seed.value = 1
    assert explorer.error.value == "" and body.layout.display is None
