import pandas as pd
import plotly.io
import pytest

import clutrr_lib as cl
from clutrr_lib.experiments.loop import Trainer
from clutrr_lib.experiments.published import published
from clutrr_lib.views.widgets.curve_data import read_lengths


@pytest.fixture(scope="module")
def data():
    return cl.generate(test_k=[2, 4], train_rows=20, test_rows=6, holdout=True, seed=3)


@pytest.fixture
def run(data):
    return cl.train("counting", data, preset="smoke", seed=2)


def curves(explorer):
    return {trace.name: list(trace.y) for trace in explorer.figure.data if trace.name}


def cached(tmp_path):
    return len(list((tmp_path / "cache" / "runs").iterdir()))


def test_train_adds_one_curve_on_the_data_in_view(data, run, tmp_path):
    explorer = cl.curve_explorer(cl.compare(run), data=data, preset="smoke")  # a table, as lesson 07 gives
    assert explorer.train.disabled
    title, explorer.models.value = explorer.data.value, ["counting", "gin"]
    assert "Not run on this data: gin" in explorer.status.value
    explorer.train.click()
    assert explorer.error.value == "" and explorer.data.value == title and explorer.train.disabled
    gin = cl.train("gin", data, preset="smoke", seed=2)
    assert cached(tmp_path) == 2
    assert curves(explorer)["gin"] == list(gin.accuracy.values())
    assert curves(explorer)["counting"] == list(run.accuracy.values())


def test_a_model_is_trained_beside_predictions_whose_training_is_unknown(data):
    mine = cl.from_predictions(data, ["son"] * len(data.test), "mine")
    explorer = cl.curve_explorer(mine, data=data, preset="smoke")
    explorer.models.value = ["mine", "counting", "solver"]
    explorer.train.click()
    assert explorer.error.value == "" and {"mine", "counting", "solver"} < set(curves(explorer))


def test_a_model_of_another_size_says_so(data):
    explorer = cl.curve_explorer(cl.train("counting", data, preset="paper"), data=[data], preset="smoke")
    explorer.models.value = ["counting", "solver"]
    explorer.train.click()
    assert {"counting", "solver (preset=smoke)"} < set(curves(explorer))
    assert "Preset: paper, smoke" in explorer.still().get_label()


def test_data_that_was_not_passed_is_not_replaced_by_other_data(tmp_path):
    explorer = cl.curve_explorer(cl.train("counting", cl.generate(train_rows=9, test_rows=2, seed=77)))
    explorer.models.value = ["solver"]
    explorer.train.click()
    assert "data=data" in explorer.error.value
    assert cached(tmp_path) == 1 and not explorer.train.disabled


def test_any_lengths_are_trained_and_remembered(run):
    def opened():
        explorer = cl.curve_explorer(run, preset="smoke")
        explorer.train_k.value, explorer.models.value = "7 2-3", ["solver"]
        return explorer

    explorer = opened()
    assert curves(explorer) == {}
    explorer.train.click()
    assert curves(explorer)["solver"] == [1] * 9
    assert [shape.x0 for shape in explorer.figure.layout.shapes] == [1.5, 2.5, 6.5]

    again = opened()
    assert curves(again) == curves(explorer) and again.train.disabled
    again.models.value = ["solver", "counting"]
    again.train.click()
    assert {"solver", "counting"} < set(curves(again))


def test_altered_or_damaged_runs_are_not_remembered(data, run):
    cl.train("gin", data, preset="smoke", epochs=3, progress=False)
    (cl.train("majority", data, preset="smoke").folder / "run.json").write_text("{")
    cl.train("solver", data, preset="smoke")
    assert set(cl.curve_explorer(run, preset="smoke").results.model) == {"counting", "solver"}


@pytest.mark.parametrize("text", ["two", "1,2", "2-101", "2,,-", "2.5", "9" * 5000])
def test_bad_lengths_are_refused(text):
    with pytest.raises(cl.ClutrrError, match="length"):
        read_lengths(text)


def test_bad_lengths_leave_no_old_chart(run):
    explorer = cl.curve_explorer(run)
    explorer.train_k.value = "<two>"
    assert "&lt;two&gt;" in explorer.error.value and not explorer.chart.outputs and explorer.train.disabled
    explorer.train_k.value = "3, 2"
    assert not explorer.error.value and "counting" in curves(explorer)


def test_train_answers_at_once_and_an_interrupt_is_one_line(data, run, monkeypatch):
    explorer, said = cl.curve_explorer(run, data=data, preset="smoke"), []
    explorer.models.value = ["solver", "gin"]
    explorer.status.observe(lambda change: said.append(change.new), "value")

    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Trainer, "epoch", interrupted)
    explorer.train.click()
    assert "Getting the data ready" in said[0] and "Stopped." in said[-1]
    assert "solver" in curves(explorer) and not explorer.train.disabled and not explorer.error.value


def test_under_noise_the_published_numbers_are_the_tables(run):
    explorer = cl.curve_explorer(run)
    explorer.noise.value, explorer.models.value = "supporting", ["gat"]
    table = published().query("item == 'Table 2' and model == 'gat'")
    [accuracy] = table.query("train_noise == noise == 'supporting'").accuracy
    assert curves(explorer) == {"gat, published (Sinha 2019, Table 2)": [accuracy] * 2}
    explorer.train_k.value = "3,4"
    assert curves(explorer) == {} and "The papers give no numbers" in explorer.caption.value


def test_the_clean_robustness_release_gets_its_tables_number_and_no_curve():
    results = cl.results(data="7c5b0e70", models="gat")
    [accuracy] = (
        published().query("item == 'Table 2' and model == 'gat' and train_noise == noise == 'clean'").accuracy
    )
    theirs = {name: ys for name, ys in curves(cl.curve_explorer(results)).items() if "published" in name}
    assert theirs == {"gat, published (Sinha 2019, Table 2)": [accuracy] * 2}
    figure = cl.plot_generalization(results, published=True)
    assert not [line for ax in figure.axes for line in ax.lines if "published" in line.get_label()]


def test_it_opens_on_your_runs_or_else_on_data_that_needs_no_download(run):
    explorer = cl.curve_explorer()
    assert explorer.data.value == "sound (paper preset)"
    assert explorer.models.value == ("lstm-attn", "gat", "rule-learner", "reader")
    assert set(explorer.models.value) < set(curves(explorer))
    assert explorer.figure.layout.hoverlabel.namelength == -1
    assert cl.curve_explorer(pd.concat([explorer.results, cl.compare(run)])).models.value == ("counting",)


def test_it_opens_without_results(run):
    explorer = cl.curve_explorer(cl.compare(run).iloc[:0])
    assert explorer.error.value == "" and not explorer.train.disabled
    assert "gat, published (Sinha 2019)" in curves(explorer)
    assert "no runs" in explorer.still().get_label()
    explorer.published.value = False
    assert curves(explorer) == {}


@pytest.mark.parametrize(
    ("renderer", "kind"), [("plotly_mimetype", "application/vnd.plotly.v1+json"), ("colab", "text/html")]
)
def test_the_chart_is_in_the_form_that_the_page_can_draw(run, monkeypatch, renderer, kind):
    monkeypatch.setattr(plotly.io.renderers, "default", renderer)
    (output,) = cl.curve_explorer([run]).chart.outputs
    assert list(output["data"]) == [kind] and run.label in str(output["data"][kind])
