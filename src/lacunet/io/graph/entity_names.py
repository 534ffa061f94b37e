"""What a column's name says about its ids: "movieId" names an entity, and "sender" a role in an edge."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from lacunet.io.graph.neo4j import find_id_space

# Entities of one kind may share an id space, as a user and an author, or a gene and a protein do.
_NOUNS_BY_TYPE = {
    "person": "user person people customer client member author actor director patient student employee reviewer "
    "reader listener player visitor voter account shopper developer researcher inventor",
    "work": "item product movie film book song track album video game article paper publication document doc post "
    "story recipe course asin isbn sku anime joke patent repo repository",
    "artist": "artist band",
    "organization": "business restaurant hotel store shop merchant company venue journal conference club team "
    "organization institution affiliation location poi",
    "topic": "tag hashtag keyword term word topic genre category skill",
    "event": "event order basket session",
    "ingredient": "ingredient",
    "gene": "gene protein enzyme transcript",
    "chemical": "drug compound chemical metabolite",
    "disease": "disease phenotype symptom disorder diagnosis",
    "pathway": "pathway reaction",
}
_TYPE_BY_NOUN = {noun: entity_type for entity_type, nouns in _NOUNS_BY_TYPE.items() for noun in nouns.split()}
# Either endpoint of an edge within one id space may have such a name.
_ROLE = re.compile(
    "source|src|target|tgt|dst|dest|destination|origin|from|to|start|end|head|tail|subject|object|left|right|first"
    "|second|node|vertex|neighbou?r|ego|alter|friend|follow(er|ee|ed|ing|s)?|sender|receiver|recipient|calle[re]"
    "|parent|child|citing|cited|cites|reference|ref|manager|boss|supervisor|mentor|mentee|advisor|buyer|seller|payer"
    "|payee|lender|borrower|predator|prey|bait|regulator|tf|partner|peer|contact|connection|other|related|similar"
    "|linked|next|prev|previous|trust(or|er|ee)|rate[re]|winner|loser|coauthor|collaborator|spouse|father|mother"
    "|referrer|reply|mentioned|interactor|home|away|in|out"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_ID_SUFFIXES = ("id", "ids", "idx", "index", "key", "no", "number", "code")
_NAME_SUFFIXES = ("name", "symbol", "title")


def extract_noun(column: str) -> str:
    """Return "movie" for "movieId", "movie_id" or "Movies", and the id space for Neo4j's ":ID(Movie)"."""
    return find_id_space(column) or "_".join(_split_words(column))


def is_same_noun(first: str, second: str) -> bool:
    """Return whether two names of columns, files or types differ only in case, number or an id suffix."""
    nouns = {extract_noun(name).casefold().removesuffix("s") for name in (first, second)}
    return len(nouns) == 1 and nouns != {""}


def find_named_type(column: str, table_name: str, type_names: Sequence[str]) -> str | None:
    """Return the type that a column such as "movieId", or else a file such as "movies.csv", is named for."""
    stem = PurePath(table_name).name.partition(".")[0]
    return next((name for hint in (column, stem) for name in type_names if is_same_noun(hint, name)), None)


def find_entity_type(column: str) -> str | None:
    """Return the kind of entity that a column is named for, such as "person", or None."""
    return _TYPE_BY_NOUN.get(extract_noun(column))


def is_role_name(column: str) -> bool:
    """Return whether a column's name has a word for a position in an edge, such as "friend", "from", "a" or "1"."""
    return any(len(word) == 1 or word.isdigit() or _ROLE.fullmatch(word) for word in _split_words(column))


def has_id_suffix(column: str) -> bool:
    """Return whether a column is named like "shop_id" or "shopId"."""
    words = _WORD.findall(column)
    return len(words) > 1 and words[-1].lower() in _ID_SUFFIXES


def _split_words(column: str) -> list[str]:
    words = [word.lower() for word in _WORD.findall(column)]
    if words and words[-1] in (*_ID_SUFFIXES, *_NAME_SUFFIXES):
        words.pop()
    if len(words) == 1:
        stems = (words[0].removesuffix(suffix) for suffix in ("", "s", "id", "name"))
        return [next((stem for stem in stems if stem in _TYPE_BY_NOUN or _ROLE.fullmatch(stem)), words[0])]
    return words
