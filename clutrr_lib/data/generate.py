"""Make puzzles: draw a chain, name its people, add noise, and tell it all as a story."""

import re
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

from clutrr_lib.data.chains import Chain, Link, Ways, by_result
from clutrr_lib.data.names import NAMES
from clutrr_lib.data.noise import NEW_PEOPLE, add_noise
from clutrr_lib.data.puzzle import TASKS, Dataset, Puzzle
from clutrr_lib.data.splits import Source, answers, draw_chains
from clutrr_lib.data.stories import Templates, load_templates, tell
from clutrr_lib.errors import MAX_K, MAX_PEOPLE, MAX_ROWS, MAX_STORY_CHARACTERS, ClutrrError, check_choice
from clutrr_lib.kinship.relations import WORD, Fact, Step
from clutrr_lib.kinship.rules import BUILT_IN, Rules, RuleSource, load_rules

FORMAT_VERSION = 1
Task = tuple[str, int]  # one of TASKS, and k


def generate(
    train_k: int | Iterable[int] = (2, 3),
    test_k: int | Iterable[int] = range(2, 11),
    *,
    noise: str | Sequence[str] = "clean",
    test_noise: str | Sequence[str] | None = None,
    noise_amount: int = 1,
    train_rows: int = 5000,
    test_rows: int = 100,
    rules: RuleSource = "sound",
    templates: str | Path | Templates = "varied",
    drop_flagged: bool = False,
    holdout: bool = False,
    template_split: bool = True,
    equal: bool = False,
    seed: int = 0,
) -> Dataset:
    """One training split, and a test split for each noise and length. Rows are per noise and length.

    `test_noise` defaults to `noise`. docs/generator.md describes the options.
    """
    noise = list(_many(noise))
    train = _cross(noise, train_k)
    config, splits = stream(
        train,
        _cross(noise if test_noise is None else test_noise, test_k),
        noise_amount=noise_amount,
        train_rows=train_rows,
        test_rows=test_rows,
        rules=rules,
        templates=templates,
        drop_flagged=drop_flagged,
        holdout=holdout,
        template_split=template_split,
        equal=equal,
        seed=seed,
    )
    rule_name = config["rules"] if isinstance(config["rules"], str) else "custom"
    lengths = ",".join(dict.fromkeys(str(k) for _, k in train)) or "none"
    name = f"{'+'.join(noise)} k={lengths} {rule_name} seed {seed}"
    return Dataset({split: list(rows) for split, rows in splits.items()}, name, config)


def stream(
    train_tasks: Sequence[Task],
    test_tasks: Sequence[Task],
    *,
    noise_amount: int = 1,
    train_rows: int = 5000,
    test_rows: int = 100,
    rules: RuleSource = "sound",
    templates: str | Path | Templates = "varied",
    drop_flagged: bool = False,
    holdout: bool = False,
    template_split: bool = True,
    equal: bool = False,
    seed: int = 0,
) -> tuple[dict[str, Any], dict[str, Iterator[Puzzle]]]:
    """Check the options, and return the config and each split's rows, which are made as they are read."""
    seed, amount = _whole("seed", seed, -(2**64), 2**64), _whole("noise_amount", noise_amount, 0, MAX_PEOPLE)
    train, test = _check_tasks(train_tasks, amount), _check_tasks(test_tasks, amount)
    train_rows, test_rows = _whole("train_rows", train_rows), _whole("test_rows", test_rows)
    train, test = train if train_rows else [], test if test_rows else []
    if not 0 < (total := len(train) * train_rows + len(test) * test_rows) <= MAX_ROWS:
        raise ClutrrError(f"A data set has from 1 to {MAX_ROWS:,} rows, and these options give {total:,}.")
    flags = {
        "drop_flagged": drop_flagged,
        "holdout": holdout,
        "template_split": template_split,
        "equal": equal,
    }
    for flag, value in flags.items():
        if not isinstance(value, bool):
            raise ClutrrError(f"{flag} must be True or False, not {value!r}.")
    if not isinstance(templates, str | Path | Templates):
        raise ClutrrError(f"templates must be 'plain', 'varied', 'crowd' or a file, not {templates!r}.")
    table = load_rules(rules)
    ways = by_result(table)
    if isinstance(templates, Templates):  # a loaded set is used whole
        flags["template_split"] = False

    def rows(part: str, task: Task, number: int, copy: int = 0) -> Iterator[Puzzle]:
        noise, k = task
        frames = load_templates(templates, part if template_split else "all", drop_flagged)
        side = part if holdout and k > 2 and any(k == trained for _, trained in train) else None
        # The key leaves out the noise, which pairs the rows of splits that differ in nothing else.
        chains = draw_chains(_source(table, task), f"{seed}/{part}/{k}/{copy}", seed, side, equal)
        prefix = f"{part}-{_code(task)}-s{seed}"
        return (_puzzle(f"{prefix}-{i}", next(chains), noise, amount, ways, frames) for i in range(number))

    splits: dict[str, Iterator[Puzzle]] = {}
    if train:  # tasks take turns, and those of one length get different chains
        lengths = [k for _, k in train]
        parts = [rows("train", task, train_rows, lengths[:i].count(task[1])) for i, task in enumerate(train)]
        splits[",".join(map(_code, train)) + "_train"] = (p for row in zip(*parts, strict=True) for p in row)
    splits |= {f"{_code(task)}_test": rows("test", task, test_rows) for task in test}
    listed_rules = [[*rule, result] for rule, result in sorted(table.items())]
    config = {
        "format_version": FORMAT_VERSION,
        "train_tasks": ",".join(map(_code, train)),
        "test_tasks": ",".join(map(_code, test)),
        "train_rows": train_rows,
        "test_rows": test_rows,
        "noise_amount": amount,
        "rules": next((name for name, known in BUILT_IN.items() if known == table), listed_rules),
        "templates": str(templates) if isinstance(templates, str | Path) else templates.name,
        **flags,
        "seed": seed,
    }
    return config, splits


def make_puzzle(
    k: int = 3,
    *,
    noise: str = "clean",
    noise_amount: int = 1,
    rules: RuleSource = "sound",
    templates: str | Path | Templates = "varied",
    seed: int = 0,
) -> Puzzle:
    """One puzzle. A seed gives the same chain, names and chain sentences under every noise."""
    _, splits = stream(
        [],
        [(noise, k)],
        noise_amount=noise_amount,
        test_rows=1,
        rules=rules,
        templates=templates,
        template_split=False,
        seed=seed,
    )
    [[puzzle]] = splits.values()
    return puzzle


def parse_tasks(text: str) -> list[Task]:
    """Read the original's notation: "1.2,2.3" is clean at k=2 and supporting at k=3."""
    tasks = []
    for code in str(text).replace(",", " ").split():
        if not (match := re.fullmatch(r"([1-7])\.([0-9]{1,9})", code)):
            raise ClutrrError(f"A task is a number from 1 to 7, a dot and k, as in 1.2,2.3; not {code!r}.")
        tasks.append((TASKS[int(match[1]) - 1], int(match[2])))
    return _check_tasks(tasks, 0)


def _puzzle(id: str, chain: Chain, task: str, amount: int, ways: Ways, templates: Templates) -> Puzzle:
    family, rng = chain.family, chain.family.rng
    names: dict[int, str] = {}
    genders: dict[str, str] = {}

    def name(people: Iterable[int]) -> None:
        for person in people:
            while person not in names:
                gender = family.genders[person]
                if (choice := rng.choice(NAMES[gender])) not in genders:
                    names[person], genders[choice] = choice, gender

    def fact(link: Link) -> Fact:
        a, kind, b = link
        return Fact(names[a], WORD[kind, family.genders[b]], names[b])

    # Everything about the chain is drawn before any noise, so that noise cannot change it.
    name(chain.people)
    facts = {link: fact(link) for link in [*chain.links, *(step[2] for step in chain.steps)]}
    path, target = tuple(facts[link] for link in chain.links), facts[chain.target]
    pieces = tell(path, genders, templates, rng)
    rng.shuffle(pieces)
    clean_story = " ".join(text for _, text in pieces)

    noise: list[Fact] = []
    for links in add_noise(chain, task, amount, ways, rng):
        name(person for a, _, b in links for person in (a, b))
        noise += map(fact, links)
        for piece in tell(noise[-len(links) :], genders, templates, rng):
            pieces.insert(rng.randint(0, len(pieces)), piece)
    story = " ".join(text for _, text in pieces) if noise else clean_story
    if len(story) > MAX_STORY_CHARACTERS:
        raise ClutrrError(f"A story is over {MAX_STORY_CHARACTERS:,} characters: lower k or noise_amount.")
    return Puzzle(
        id=id,
        story=story,
        query=(target.a, target.b),
        answer=target.relation,
        k=len(path),
        task=task,
        chain=path,
        noise=tuple(noise),
        genders=dict(sorted(genders.items())),  # names are random, so this order says nothing
        proof=tuple(Step(facts[x], facts[y], facts[z]) for x, y, z in reversed(chain.steps)),
        clean_story=clean_story,
        templates=tuple(template for template, _ in pieces),
        shortest_path=1 if target in noise else len(path),  # no other noise makes a short cut
    )


def _source(rules: Rules, task: Task) -> Source:
    # A memory story states its answer, and a stated fact must be true.
    source = Source(tuple(sorted(rules.items())), task[1], only_true=task[0] in ("memory", "mixed"))
    answers(source)  # refuses rules that cannot reach this length
    return source


def _code(task: Task) -> str:
    return f"{TASKS.index(task[0]) + 1}.{task[1]}"


def _many(value: Any) -> Iterable[Any]:
    return value if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _cross(noises: str | Sequence[str], lengths: int | Iterable[int]) -> list[Task]:
    checked = [_whole("k", k, 2, MAX_K) for k in _many(lengths)]
    return [(noise, k) for noise in _many(noises) for k in checked]


def _whole(what: str, value: object, low: int = 0, high: int = MAX_ROWS) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ClutrrError(f"{what} must be a whole number from {low:,} to {high:,}, not {value!r}.")
    return int(value)


def _check_tasks(tasks: Sequence[Task], amount: int) -> list[Task]:
    checked = []
    for task in _many(tasks):
        if not isinstance(task, tuple | list) or len(task) != 2:
            raise ClutrrError(f"A task is a noise and a length, such as ('clean', 3), not {task!r}.")
        check_choice("noise", task[0], TASKS)
        noise, k = task[0], _whole("k", task[1], 2, MAX_K)
        if (noise, k) in checked:
            raise ClutrrError(f"Task {_code((noise, k))} ({noise}, k={k}) is given twice.")
        if k + 1 + amount * NEW_PEOPLE.get(noise, 0) > MAX_PEOPLE:
            raise ClutrrError(f"A story has at most {MAX_PEOPLE} people: lower noise_amount for k={k}.")
        checked.append((noise, k))
    return checked
