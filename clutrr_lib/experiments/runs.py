"""A finished run, and the folder that holds it.

run.json          the record: model, settings, data, history, and the counts of right answers
weights.pt        the best epoch's weights and the vocabulary
predictions.json  a row for each test puzzle
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from clutrr_lib.data import shortcuts
from clutrr_lib.data.puzzle import Puzzle
from clutrr_lib.errors import ClutrrError
from clutrr_lib.experiments.checkpoints import read_json, read_tensors
from clutrr_lib.experiments.loop import infer
from clutrr_lib.kinship.relations import WORDS
from clutrr_lib.kinship.rules import SOUND
from clutrr_lib.models.batch import Output, forward
from clutrr_lib.models.encoding import encode, tokenize
from clutrr_lib.models.explain import Explanation, blame, explain, learned_rules
from clutrr_lib.models.hardware import choose_device
from clutrr_lib.models.registry import MODELS, UNTRAINED, class_of
from clutrr_lib.models.settings import Settings

ADVICE = "Delete the run's folder and train it again."
RECORD_KEYS = {"key", "model", "label", "settings", "history", "scores", "seed", "preset", "data"}


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    """What `train` returns."""

    folder: Path
    record: dict[str, Any]
    model: str | type

    @property
    def label(self) -> str:
        """The model's name and objective, such as `mac+KD+CL`."""
        return self.record["label"]

    @property
    def settings(self) -> Settings:
        return Settings(**self.record["settings"])

    @property
    def history(self) -> pd.DataFrame:
        """A row for each epoch."""
        return pd.DataFrame(self.record["history"])

    @property
    def accuracy(self) -> dict[str, float]:
        """For each test split that has answers."""
        scores = self.record["scores"]
        return {
            name: _share([s for s in scores if s["split"] == name]) for name in (s["split"] for s in scores)
        }

    @property
    def overall(self) -> float | None:
        """Over all test rows; None if there are none."""
        return _share(self.record["scores"]) if self.record["scores"] else None

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row for each test puzzle: split, id, k, noise, answer, prediction, correct, verdict."""
        return pd.DataFrame(read_json(self.folder / "predictions.json", ADVICE))

    @cached_property
    def _saved(self) -> dict[str, Any]:
        return read_tensors(self.folder / "weights.pt", ADVICE)

    @property
    def vocabulary(self) -> list[str]:
        return self._saved["vocabulary"]

    @cached_property
    def network(self) -> Any:
        """The trained torch module, on the CPU."""
        if self.model in UNTRAINED:
            raise ClutrrError(f"{self.model} has no network: it is not trained.")
        if isinstance(self.model, str) and self.model not in MODELS:
            raise ClutrrError(
                f"{self.folder} holds your own model: use cl.load_run(folder, {self.model}) in Python."
            )
        settings = Settings(**self.record["settings"] | {"device": "auto"})
        with torch.random.fork_rng():
            network = class_of(self.model)(self.vocabulary, settings)
        try:
            network.load_state_dict(self._saved["weights"])
        except RuntimeError as error:
            raise ClutrrError(
                f"The weights in {self.folder} do not fit the model {self.record['model']}."
            ) from error
        return network.eval()

    def outputs(self, puzzles: Sequence[Puzzle]) -> Output:
        """The network's logits and vectors."""
        device = choose_device("cpu" if self.settings.device == "cpu" else "auto")
        try:
            return infer(self.network.to(device), encode(self.network, puzzles, self.vocabulary), device)
        finally:
            self.network.cpu()

    def predict(self, puzzles: Sequence[Puzzle]) -> list[str]:
        """An answer for each puzzle. The solver's is "" where it has none."""
        if not puzzles:
            return []
        if self.model not in UNTRAINED:
            return [WORDS[i] for i in self.outputs(puzzles).logits.argmax(-1).tolist()]
        if self.model == "majority":
            return [self._saved["tally"]["majority"]] * len(puzzles)
        if bare := next((puzzle for puzzle in puzzles if not puzzle.facts), None):
            raise ClutrrError(f"Puzzle {bare.id} has no facts, and {self.model} needs them.")
        if self.model == "counting":
            return [shortcuts.counted(puzzle, self._saved["tally"]) for puzzle in puzzles]
        return [shortcuts.solved(puzzle) for puzzle in puzzles]

    def _reasoning_network(self) -> Any:
        if self.record["model"] not in ("rule-learner", "reader"):
            raise ClutrrError(
                f"Only rule-learner and reader have rules and explanations; {self.label} has none."
            )
        return self.network

    def rules(self) -> pd.DataFrame:
        """The learned rules, each marked with whether it holds in every family."""
        learned = learned_rules(self._reasoning_network())
        rows = [(*rule, p, SOUND.get(rule[:2]) == rule[2]) for rule, p in learned.items()]
        return pd.DataFrame(rows, columns=["first", "second", "result", "probability", "sound"])

    def explain(self, puzzle: Puzzle) -> Explanation:
        """The prediction, the facts read with their confidence, and the rules used."""
        return explain(self._reasoning_network(), self.vocabulary, [puzzle])[0]

    def blame(self, puzzles: Sequence[Puzzle]) -> pd.Series:
        """For each puzzle with known facts and answer: `right`, `misread` or `misreasoned`."""
        if bare := next((puzzle for puzzle in puzzles if not (puzzle.facts and puzzle.answer)), None):
            raise ClutrrError(f"Puzzle {bare.id} needs its facts and its answer for an error to be traced.")
        explanations = explain(self._reasoning_network(), self.vocabulary, puzzles)
        return pd.Series(map(blame, explanations, puzzles), [puzzle.id for puzzle in puzzles], name="blame")

    def attention(self, puzzle: Puzzle) -> list[tuple[str, float]]:
        """The story's tokens with the model's attention to each; empty if it has none."""
        if self.record["inputs"] != "text":
            return []
        with torch.no_grad():
            batch = encode(self.network, [puzzle], self.vocabulary).batch(torch.arange(1))
            weights = forward(self.network.eval(), batch).attention
        return [] if weights is None else list(zip(tokenize(puzzle.story), weights[0].tolist(), strict=True))

    def __repr__(self) -> str:
        score = "no test rows" if self.overall is None else f"{self.overall:.3f} over all test rows"
        return f"Run of {self.label} on {self.record['data']} ({self.record['preset']} preset): {score}"


def _share(scores: list[dict[str, Any]]) -> float:
    return sum(score["correct"] for score in scores) / sum(score["rows"] for score in scores)


def load_run(folder: str | Path, model: type | None = None) -> Run:
    """Open a saved run. For a model of your own, give its class: code is never stored."""
    folder = Path(folder).expanduser().resolve()
    if not (folder / "run.json").exists():
        state = (
            "is unfinished: train it again to resume"
            if any(folder.glob("checkpoint*"))
            else "is not a saved run"
        )
        raise ClutrrError(f"{folder} {state}.")
    record = read_json(folder / "run.json", ADVICE)
    if not record.keys() >= RECORD_KEYS:
        raise ClutrrError(f"{folder / 'run.json'} is damaged. {ADVICE}")
    return Run(folder, record, model or record["model"])
