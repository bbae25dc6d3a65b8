import re
from dataclasses import replace

import pytest

import clutrr_lib as cl
from clutrr_lib.data.names import NAMES
from clutrr_lib.data.puzzle import NAME


@pytest.fixture(scope="module")
def data():
    return cl.generate([2], [2, 6], noise="all", train_rows=4, test_rows=15)


@pytest.mark.parametrize("names", ["made-up", "swapped", [f"Ngozi \\{i} Ōno" for i in range(20)]])
def test_only_the_names_change(data, names):
    for old, new in zip(data.test, cl.rename(data, names).test, strict=True):
        pairs = set(zip(NAME.findall(new.story), NAME.findall(old.story), strict=True))
        back = dict(pairs)
        assert len(pairs) == len(back) == len(set(back.values())) and all(a != b for a, b in pairs)
        assert NAME.sub("", new.story) == NAME.sub("", old.story) and new.answer == old.answer
        assert [back[name] for name in NAME.findall(new.clean_story)] == NAME.findall(old.clean_story)
        assert tuple(back[name] for name in new.query) == old.query
        assert {back[name]: gender for name, gender in new.genders.items()} == old.genders
        facts = [[*p.facts, *(fact for step in p.proof for fact in step)] for p in (new, old)]
        assert [(back[a], relation, back[b]) for a, relation, b in facts[0]] == facts[1]


def test_swapped_names_are_of_the_other_gender_where_it_is_known(data):
    for puzzle in cl.rename(data.test, "swapped"):
        for name, gender in puzzle.genders.items():
            assert name in NAMES["female" if gender == "male" else "male"]
    [bare] = cl.rename([cl.Puzzle("", "[Al] met [Bo].", ("Al", "Bo"))], "swapped")
    assert not set(bare.query) & {"Al", "Bo", *NAMES["male"], *NAMES["female"]}


def test_the_seed_decides(data):
    assert cl.rename(data.test) == cl.rename(data.test) != cl.rename(data.test, seed=1)


@pytest.mark.parametrize(
    ("names", "message"),
    [("madeup", "Did you mean 'made-up'"), (["Al", "Al", "Bo"], "only 2 names"), (["[Al]"], "'[Al]' cannot")],
)
def test_bad_names_are_refused(data, names, message):
    with pytest.raises(cl.ClutrrError, match=re.escape(message)):
        cl.rename(data, names)


def test_a_story_without_brackets_is_refused():
    with pytest.raises(cl.ClutrrError, match=re.escape("has no [Al]")):
        cl.rename([cl.Puzzle("", "Al met Bo.", ("Al", "Bo"))])


@pytest.mark.slow
def test_the_renaming_test_catches_a_model_that_reads_names(data):
    class ByName(cl.Run):
        def predict(self, puzzles):
            return [p.answer if p.query[1] in NAMES["male"] + NAMES["female"] else "" for p in puzzles]

    counting = cl.train("counting", data, preset="smoke")
    cheat = ByName(counting.folder, counting.record | {"label": "by name"}, "counting", {})
    table = cl.renaming_test([counting, cheat], data)
    assert table.loc["counting"].tolist() == [counting.overall, counting.overall, 0]
    assert table.loc["by name"].to_dict() == {"as written": 1, "renamed": 0, "answers changed": 1}
    with pytest.raises(cl.ClutrrError, match="an answer for each"):
        cl.renaming_test(counting, [replace(data.test[0], answer=None)])
