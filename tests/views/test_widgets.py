from html import escape

import pytest

import clutrr_lib as cl


@pytest.fixture(scope="module")
def data():
    return cl.generate(test_k=[2, 4], test_noise=["clean", "irrelevant"], train_rows=20, test_rows=6)


def curves(explorer):
    return {trace.name: list(trace.y) for trace in explorer.figure.data if trace.name}


def test_each_control_redraws_the_puzzle():
    explorer, options = cl.puzzle_explorer(), {}
    changes = {"k": 5, "noise": "supporting", "rules": "original", "templates": "plain", "seed": 4}
    for name, value in changes.items():
        before, options[name] = explorer.story.value, value
        getattr(explorer, name).value = value
        assert explorer.puzzle == cl.make_puzzle(**options)
        assert explorer.story.value != before
        assert escape(str(explorer.puzzle.proof[-1])) in explorer.proof.value
        assert escape(str(explorer.puzzle.facts[-1])) in explorer.family.value


def test_an_error_is_shown_and_then_cleared():
    explorer = cl.puzzle_explorer()
    explorer.seed.value = 2**70
    assert "seed must be a whole number" in explorer.error.value
    explorer.seed.value = 1
    assert explorer.error.value == ""


def test_only_the_button_trains(data, tmp_path):
    run = cl.train("counting", data)
    explorer = cl.curve_explorer(run, preset="smoke")
    assert curves(explorer)["counting"] == [run.accuracy["1.2_test"], run.accuracy["1.4_test"]]
    assert explorer.train.disabled
    explorer.train_k.value, explorer.models.value = "3,4", ["solver", "mac"]
    assert list(curves(explorer)) == ["mac, published (Dong 2020)"]
    explorer.noise.value, explorer.models.value = "supporting", ["solver"]
    assert "Not run on this data: solver" in explorer.status.value
    explorer.estimate.click()
    assert "takes roughly" in explorer.status.value
    assert len(list((tmp_path / "cache" / "runs").iterdir())) == 1
    explorer.train.click()
    assert explorer.error.value == ""
    assert curves(explorer)["solver"] == [1] * 9
    assert "Preset: smoke. Data: generated in the explorer" in explorer.still().get_label()
    assert explorer.train.disabled


def test_the_curve_explorer_opens_without_results(data):
    explorer = cl.curve_explorer(cl.compare(cl.train("majority", data)).iloc[:0])
    assert explorer.error.value == "" and not explorer.train.disabled
    assert "gat, published (Sinha 2019)" in curves(explorer)
    assert "no runs" in explorer.still().get_label()
    explorer.published.value = False
    assert curves(explorer) == {}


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


def test_your_own_story(data):
    runs = [cl.train(model, data, preset="smoke", progress=False) for model in ("lstm-attn", "reader")]
    bench, story = cl.workbench(data, *runs), "[<i>Al] has a son, [Bo]. [Bo] has a wife, [Cy]."
    bench.story.value, bench.second.value = story, "Bo"
    bench.ask.click()
    [answer] = runs[0].predict([cl.Puzzle("own", story, ("<i>Al", "Bo"))])
    assert f"<b>{answer}</b>" in bench.own_left.value and "[&lt;i&gt;Al]</span>" in bench.own_left.value
    assert "Facts it believes" in bench.own_right.value and "<i>Al" not in bench.own_right.value
    bench.story.value = "No brackets here."
    bench.ask.click()
    assert "square brackets" in bench.own_error.value and bench.own_left.value == ""
