"""From a story as people type it to one that models read, with every name in square brackets."""

import re
from collections.abc import Sequence
from functools import cache

from clutrr_lib.data.names import NAMES
from clutrr_lib.data.puzzle import NAME
from clutrr_lib.data.stories import load_templates
from clutrr_lib.errors import MAX_PEOPLE, MAX_STORY_CHARACTERS, ClutrrError
from clutrr_lib.kinship.relations import WORDS

WORD = re.compile(r"[^\W\d_]+(?:(?:-|'(?=[A-Z]))[^\W\d_]+)*")  # such as Ann, Mary-Jane and O'Neil
KNOWN_NAMES = {name.lower() for names in NAMES.values() for name in names}
_NEVER_NAMES = """
i mr mrs ms miss dr mom mum dad grandma grandpa granny auntie cousin cousins christmas easter
monday tuesday wednesday thursday friday saturday sunday
january february march july september october november december
yesterday today tomorrow tonight later then meanwhile afterwards finally however also although suddenly
a an the he she it we they you his her its our their my your this that these those there who what how is
"""
NEVER_NAMES = {*_NEVER_NAMES.split(), *WORDS}


def find_people(story: str) -> list[str]:
    """The likely names, in order of appearance: whatever is in brackets, and words that look like names."""
    story = _tidy(story)
    marked = [name.strip() for inside in NAME.findall(story) for name in inside.split(",") if name.strip()]
    marked += [word for word in WORD.findall(story) if word.lower() in marked]  # Tom, for [tom]
    unmarked = NAME.sub("X", bracketed(story, marked))  # X keeps a name's place in its sentence
    guessed = [found[0] for found in WORD.finditer(unmarked) if _looks_like_a_name(found)]
    return list(dict.fromkeys(NAME.findall(bracketed(story, [*marked, *guessed]))))


def bracketed(story: str, people: Sequence[str]) -> str:
    """The story with these people, and nobody else, in brackets, each spelt in one way."""
    story = _tidy(story)
    spelling: dict[str, str] = {}
    for name in sorted(people, key=lambda name: not name[0].isupper()):  # a capital wins
        spelling.setdefault(name.lower(), name)
    if len(spelling) > MAX_PEOPLE:
        raise ClutrrError(f"A story has at most {MAX_PEOPLE} people.")
    plain = story.replace("[", "").replace("]", "")
    if not people:
        return plain
    names = "|".join(map(re.escape, sorted(spelling.values(), key=len, reverse=True)))

    def mark(found: re.Match[str]) -> str:
        if not (typed := found["marked"] or found["bare"]):
            return ""  # a bracket round something else
        name = spelling.get(typed.lower(), typed)
        # In "Will will go", only the first is a person.
        is_plain_word = found["bare"] in _everyday_words() and name != typed and name in plain
        return typed if is_plain_word else f"[{name}]"

    pattern = rf"\[\s*(?P<marked>{names})\s*\]|(?<![\w'-])(?P<bare>{names})(?![\w-])|[\[\]]"
    return re.sub(pattern, mark, story, flags=re.IGNORECASE)


def read_people(text: str) -> list[str]:
    """Names from a list with commas."""
    names = (name.strip(" []") for name in text.replace("’", "'").split(","))
    return [name for name in names if name]


def _tidy(story: str) -> str:
    """Plain apostrophes, and `[Tom]'s` for `[Tom's]`."""
    if len(story) > MAX_STORY_CHARACTERS:
        raise ClutrrError(f"A story has at most {MAX_STORY_CHARACTERS:,} characters.")
    return re.sub(r"('s|['.,!?])\s*\]", r"]\1", story.replace("’", "'"))


def _looks_like_a_name(found: re.Match[str]) -> bool:
    word, before = found[0], found.string[: found.start()].rstrip(" ")
    if word.lower() in KNOWN_NAMES:
        return True
    if not word[0].isupper() or len(word) == 1 or word.lower() in NEVER_NAMES:
        return False
    if word in _template_words() and word.lower() not in _template_words():  # such as Lisbon
        return False
    starts_a_sentence = not before or before[-1] in '.!?:\n"“”('
    is_adverb = word.endswith("ly") and found.string.startswith(",", found.end())  # "Sadly, ..."
    return not (starts_a_sentence and (is_adverb or word.lower() in _everyday_words()))


@cache
def _everyday_words() -> frozenset[str]:
    return frozenset({word.lower() for word in _template_words()} | NEVER_NAMES)


@cache
def _template_words() -> frozenset[str]:
    """The words of our own templates, which name no people."""
    texts = (template.text for template in load_templates("varied").templates)
    return frozenset(word for text in texts for word in WORD.findall(text))
