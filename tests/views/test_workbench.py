import pytest

import clutrr_lib as cl
from clutrr_lib.experiments.runs import Run
from clutrr_lib.models.explain import Explanation
from clutrr_lib.views.widgets.typed_story import bracketed, find_people


@pytest.fixture(scope="module")
def data():
    return cl.generate(test_k=[2, 4], test_noise=["clean", "irrelevant"], train_rows=20, test_rows=6)


@pytest.fixture(scope="module")
def runs(data, tmp_path_factory):
    options = {"preset": "smoke", "progress": False}
    return [
        cl.train(m, data, out=tmp_path_factory.mktemp("run"), **options)
        for m in ("lstm-attn", "rule-learner")
    ]


def test_the_workbench_filters_errors(data):
    run = cl.train("majority", data)
    bench, guess = cl.workbench(data, run, cl.train("solver", data)), run.predictions.prediction[0]
    bench.k.value, bench.noise.value, bench.verdict.value = 4, "irrelevant", "entailed"
    wrong = [p for p in data.tests["3.4_test"] if p.answer != guess]
    assert list(bench.rows.id) == [p.id for p in wrong]
    assert f"{6 - len(wrong)} of 6 right" in bench.heatmap.value
    bench.number.value = 2
    assert bench.puzzle == wrong[1]
    assert "✗" in bench.left.value and "✓" in bench.right.value
    bench.answer.value = wrong[0].answer
    assert set(bench.rows.answer) == {wrong[0].answer}
    bench.run.value = "solver"
    assert bench.puzzle is None and bench.error.value == ""
    with pytest.raises(cl.ClutrrError, match="other data"):
        cl.workbench(data.filter(lambda p: p.k == 2), run)


def test_previous_and_next_stop_at_the_ends(data):
    bench = cl.workbench(data, cl.train("majority", data))
    assert bench.previous.disabled
    for id in bench.rows.id:
        assert bench.puzzle.id == id
        bench.next.click()
    assert bench.next.disabled and not bench.previous.disabled
    bench.previous.click()
    assert bench.puzzle.id == bench.rows.id.iloc[-2]


def test_your_own_story(data, runs):
    bench, story = cl.workbench(data, *runs), "[<i>Al] has a son, [Bo]. [Bo] has a wife, [Cy]."
    bench.story.value, bench.second.value = story, "Bo"
    bench.ask.click()
    [answer] = runs[0].predict([cl.Puzzle("own", story, ("<i>Al", "Bo"))])
    assert f"<b>{answer}</b>" in bench.own_left.value and "with no proof" in bench.own_left.value
    assert "[&lt;i&gt;Al]</span>" in bench.own_left.value and "<i>Al" not in bench.read_as.value
    assert "comes without one" in bench.own_right.value
    bench.story.value = "The story has nobody in it."
    bench.ask.click()
    assert "needs two people" in bench.own_error.value and bench.own_left.value == ""


def test_an_answer_never_stays_under_another_question(data, runs):
    bench = cl.workbench(data, *runs)
    changes = {"second": "Bob", "first": "Cleo", "other": "lstm-attn", "run": "rule-learner"}
    for control, value in (changes | {"people": "Ann, Bob", "story": "Ann has a son, Bob."}).items():
        bench.ask.click()
        assert bench.own_left.value
        getattr(bench, control).value = value
        assert bench.own_left.value == bench.own_right.value == "", control


@pytest.mark.parametrize(
    "marked",
    [
        "[Ann] took her son [Bob] to the park. Yesterday [Bob]'s Aunt [Zoë] came.",
        "The twins left on Monday. Sadly, [Mary-Jane] and [O'Neil] stayed. I saw them.",
        "When [Will] is home, he will see his sister [Rose].",
        "[alice] has a son, [kevin].",
    ],
)
def test_names_are_found_without_brackets(marked):
    typed = marked.replace("[", "").replace("]", "")
    assert bracketed(typed, find_people(typed)) == marked


def test_every_spelling_of_a_name_is_one_person():
    typed = "[tom] met [Tom’s] mother [Mary Ann]. Tom, TOM and [ Tom ] love Ann. [Tom] left]."
    marked = "[Tom] met [Tom]'s mother [Mary Ann]. [Tom], [Tom] and [Tom] love [Ann]. [Tom] left."
    assert find_people(typed) == ["Tom", "Mary Ann", "Ann"]
    assert find_people("Tom met [tom].") == ["Tom"]
    assert bracketed(typed, find_people(typed)) == marked


def test_generated_stories_are_read_back_without_their_brackets():
    for puzzle in cl.generate([], [4], noise="all", test_rows=300, template_split=False).test:
        typed = puzzle.story.replace("[", "").replace("]", "")
        assert bracketed(typed, find_people(typed)) == puzzle.story


def test_corrections_to_the_people_outlast_an_edit(data, runs):
    bench = cl.workbench(data, *runs)
    bench.story.value = "Ann took her son zed to Paris."
    assert bench.people.value == "Ann, Paris"
    bench.people.value = "Ann, Zed"
    assert "<b>Zed</b> to Paris" in bench.read_as.value
    bench.story.value += " There zed met his sister Cleo."
    assert bench.people.value == "Ann, Zed, Cleo" and bench.second.value == "Cleo"
    bench.people.value = "Ann Zed"
    assert "Ann Zed is not in the story" in bench.own_error.value


@pytest.mark.parametrize(
    ("story", "confidence", "opening"),
    [
        ("Ann met Bob.", 0.04, "<b>No proof</b> (confidence 0.04)"),
        ("Ann and Bob are cousins.", 0.61, "<b>No proof</b> (confidence 0.61): it has no word for “cousins”"),
        ("Ann has a half-brother, Bob.", 0.9, "<b>No proof</b>"),
        ("Ann took her brother Bob to see a friend.", 0.9, "Answers <b>brother</b> (confidence 0.90)"),
    ],
)
def test_it_says_when_there_is_no_proof(data, runs, monkeypatch, story, confidence, opening):
    why = Explanation("brother", confidence, {cl.Fact("Ann", "brother", "Bob"): confidence}, ())
    monkeypatch.setattr(Run, "explains", True)
    monkeypatch.setattr(Run, "explain", lambda *_: why)
    monkeypatch.setattr(Run, "predict", lambda *_: ["brother"])
    bench = cl.workbench(data, runs[0])
    bench.story.value = story
    bench.ask.click()
    assert opening in bench.own_left.value


def test_a_chosen_pair_outlasts_a_new_person(data, runs):
    bench = cl.workbench(data, *runs)
    bench.second.value = "Bob"
    bench.story.value += " Cleo has a son, Kevin."
    assert (bench.first.value, bench.second.value) == ("Ann", "Bob") and "Kevin" in bench.second.options
