import pandas as pd
import pytest
import torch

import clutrr_lib as cl


@pytest.fixture
def run(small):
    return cl.train("gin", small, preset="smoke", progress=False)


def test_every_form_of_prediction_gets_the_score_of_the_run(small, run):
    logits, words = run.outputs(small.test).logits, run.predict(small.test)
    by_id = pd.Series(words, [puzzle.id for puzzle in small.test])[::-1]
    in_frame = pd.Series(words, range(80, 100))  # as a filter on as_frame leaves them
    for given in (
        words,
        logits,
        logits.numpy(),
        list(logits),
        logits.argmax(1),
        by_id,
        dict(by_id),
        in_frame,
    ):
        made = cl.from_predictions(small, given, "mine")
        assert made.record["scores"] == run.record["scores"] and made.predictions.equals(run.predictions)


def test_they_are_drawn_in_the_panel_of_the_baselines_and_open_in_the_workbench(small, run):
    answers = [puzzle.answer for puzzle in small.test]
    seeds = [
        cl.from_predictions(small, given, "mine", seed=s) for s, given in enumerate([answers, answers[::-1]])
    ]
    [ax] = cl.plot_generalization(cl.compare(run, seeds)).axes
    curves = {line.get_label(): line.get_ydata() for line in ax.lines}
    assert list(curves["mine · text"]) == [(1 + share) / 2 for share in seeds[1].accuracy.values()]

    reordered = cl.Dataset(dict(reversed(small.splits.items())), small.name)
    bench = cl.workbench(reordered, run, cl.load_run(seeds[0].folder))
    assert bench.puzzle.id == bench.rows.id.iloc[0] and "✓ right" in bench.right.value
    bench.ask.click()
    assert "no model to read a new story" in bench.own_right.value and not bench.own_error.value
    with pytest.raises(cl.ClutrrError, match="made from predictions"):
        seeds[0].predict(small.test)


def test_two_sets_under_one_name_and_seed_are_not_pooled(small):
    runs = [cl.from_predictions(small, [word] * 20, "mine") for word in ("son", "aunt")]
    assert cl.compare(runs).model.nunique() == 2


def test_an_empty_prediction_is_wrong_and_a_row_never_asked_is_left_out(small):
    right, empty = small.test[3:5]
    with pytest.warns(match="1 of 2 predictions are empty"), pytest.warns(match="Only 2 of 20"):
        run = cl.from_predictions(small, {right.id: right.answer, empty.id: None}, "mine")
    assert (run.label, run.accuracy) == ("mine (2 of 20 rows)", {"1.2_test": 0.5})
    assert run.predictions.correct.mean() == run.overall == 0.5
    assert cl.paired_test(cl.train("solver", small), run).rows == len(cl.workbench(small, run).rows) + 1 == 2


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["son"] * 19, "19 answers for 20"),
        (["The son."] * 20, "Unknown prediction"),
        ([22] * 20, "from 0 to 21"),
        ([-1] * 20, "from 0 to 21"),
        ([0.5] * 20, "from 0 to 21"),
        (torch.zeros(20, 18), "22 scores"),
        (torch.full((20, 22), torch.nan), "no NaN"),
        ({"nobody": "son"}, "No test row has the id"),
        (pd.Series(["son"] * 20).sample(frac=1, random_state=0), "No test row has the id"),
        (pd.Series(["son"] * 20)[::-1], "No test row has the id"),
        ("answers.csv", "not a str"),
    ],
)
def test_bad_predictions_are_refused(small, given, message):
    with pytest.raises(cl.ClutrrError, match=message):
        cl.from_predictions(small, given, "mine")


def test_its_training_is_the_truth_or_unknown(small):
    noisy = cl.generate([2], [2], noise="supporting", train_rows=5, test_rows=5)
    unknown = cl.from_predictions(noisy, ["son"] * 5, "mine")
    told = cl.from_predictions(noisy, ["son"] * 5, "told", trained_on=small, supervision="answers")
    about = cl.compare(unknown, told)[["train_noise", "train_k", "supervision"]].values.tolist()
    assert about == [["unknown", "", "unknown"], ["clean", "2,3", "answers"]]
    figure = cl.plot_generalization([cl.train("counting", noisy), unknown, told])
    drawn = [[line.get_label().split()[0] for line in ax.lines[:-1]] for ax in figure.axes]
    assert drawn == [["counting", "mine"], ["told"]] and "unknown: mine" in figure.get_label()


def test_the_folders_of_runs_are_results(small, tmp_path):
    cl.from_predictions(small, ["son"] * 20, "mine", out=tmp_path / "runs" / "one")
    cl.train("counting", small, out=tmp_path / "runs" / "two")
    assert set(cl.results(tmp_path / "runs" / "one", ours=False).model) == {"mine"}
    assert set(cl.results(tmp_path / "runs", ours=False).model) == {"mine", "counting"}
