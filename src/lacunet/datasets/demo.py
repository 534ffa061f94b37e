"""The demo graph: a degree-corrected stochastic block model of the students of a fictional college.

It is imperfect in all three ways. Most friendships are unrecorded, the recorded ones are only probable, and the
profiles have missing values. Each student belongs to a club, which is the label, and to a circle of friends within it.
Courses are a second node type, and enrollments a second relation. The volunteers are half of one circle.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, timedelta
from hashlib import file_digest
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import OutputError
from lacunet.io.writers.atomic import check_writable, write_atomically
from lacunet.io.writers.temporary import create_temporary_directory

DEMO_FILES = ("edges.csv", "people.csv", "labels.csv", "courses.csv", "enrollments.csv", "volunteers.csv")

_OUTPUT_OPTION = Option("directory", flag="-o")
_MANIFEST_NAME = ".lacunet-demo"
_PERSON_COUNT = 900
_CIRCLES_PER_CLUB = 4
_CLUBS = {
    "astronomy": ("telescopes", "comets", "physics", "photography", "camping"),
    "chess": ("puzzles", "openings", "go", "mathematics", "cards"),
    "choir": ("singing", "opera", "piano", "jazz", "poetry"),
    "gardening": ("herbs", "bees", "compost", "cooking", "birds"),
    "hiking": ("climbing", "maps", "camping", "birds", "running"),
    "robotics": ("soldering", "drones", "coding", "physics", "puzzles"),
    "rowing": ("boats", "swimming", "running", "cycling", "weights"),
    "theater": ("acting", "costumes", "film", "poetry", "singing"),
}
_SUBJECTS = ("Physics", "Logic", "Music", "Botany", "Geography", "Engineering", "Physiology", "Drama")  # by club
_COURSES_PER_SUBJECT = 5
_DORMS = ("Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Maple", "Oak", "Rowan", "Willow")
_COLORS = (
    "Amber Azure Beige Bronze Cobalt Copper Coral Crimson Cyan Ebony Golden Green Indigo Ivory Jade Lemon "
    "Lilac Lime Maroon Mauve Mint Ochre Olive Peach Plum Ruby Russet Saffron Silver Teal Umber Violet"
)
_ANIMALS = (
    "Alpaca Badger Beaver Bison Crane Dingo Dolphin Falcon Ferret Finch Gecko Heron Ibis Jackal Koala Lemur "
    "Llama Lynx Marmot Moose Newt Ocelot Otter Panda Puffin Quail Raven Tapir Toucan Walrus Wombat Yak"
)
_MISSING_FRACTIONS = {
    "age": 0.12,
    "dorm": 0.22,
    "interests": 0.3,
    "study_hours": 0.25,
    "joined": 0.08,
    "has_bike": 0.15,
}


def write_demo_files(directory: Path) -> None:
    """Write `DEMO_FILES` into a directory. The output is deterministic."""
    for name, table in zip(DEMO_FILES, generate_demo_tables(), strict=True):
        with write_atomically(directory / name) as temporary:
            table.write_csv(temporary)


@contextmanager
def stage_demo_directory(directory: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yield a temporary directory, whose files in `names` move into `directory` unless the block raises.

    A file is replaced only if its SHA-256 digest is in the manifest of an earlier demo.
    """
    if directory.exists() and not directory.is_dir():
        template = "Can't write the demo to {path}: it is a file. Choose a directory with {option}."
        raise OutputError(Diagnostic("not_a_directory", template, path=directory, option=_OUTPUT_OPTION))
    manifest = directory / _MANIFEST_NAME
    digests = manifest.read_bytes() if manifest.is_file() else b""
    for path in (directory / name for name in names):
        if path.is_symlink() or (path.exists() and not (path.is_file() and _compute_digest(path) in digests)):
            template = "The demo would overwrite {path}, which is not its own. Choose another directory with {option}."
            raise OutputError(Diagnostic("demo_overwrite", template, path=path, option=_OUTPUT_OPTION))
    directory.mkdir(parents=True, exist_ok=True)
    check_writable(manifest)
    with create_temporary_directory(directory) as temporary_directory:
        staging_directory = temporary_directory.resolve()
        yield staging_directory
        with write_atomically(manifest) as temporary:
            temporary.write_bytes(b"\n".join(_compute_digest(staging_directory / name) for name in names))
        for name in names:
            (staging_directory / name).replace(directory / name)


def _compute_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest().encode()


def generate_demo_tables() -> tuple[pl.DataFrame, ...]:
    """Return the table of each of `DEMO_FILES`."""
    rng = np.random.default_rng(1)
    ids = np.array([f"p{number:03}" for number in range(1, _PERSON_COUNT + 1)])
    popularity = np.linspace(1.5, 0.7, len(_CLUBS))
    club = rng.choice(len(_CLUBS), _PERSON_COUNT, p=popularity / popularity.sum())
    circle = club * _CIRCLES_PER_CLUB + rng.integers(_CIRCLES_PER_CLUB, size=_PERSON_COUNT)
    # Rows 0 to 9 are complete, so that examples can name them.
    is_newcomer, has_no_profile = (rng.random((2, _PERSON_COUNT)) < [[0.06], [0.08]]) & (np.arange(_PERSON_COUNT) >= 10)

    people = _generate_profiles(rng, club, circle).with_columns(
        pl.when(pl.Series((rng.random(_PERSON_COUNT) >= fraction) & ~has_no_profile)).then(name)
        for name, fraction in _MISSING_FRACTIONS.items()
    )
    labels = pl.DataFrame({"id": ids, "label": np.array(list(_CLUBS))[club]}).filter(rng.random(_PERSON_COUNT) < 0.7)
    edges = _generate_edges(rng, ids, club, circle, is_newcomer)
    courses, enrollments = _generate_courses(rng, ids[~is_newcomer], club[~is_newcomer])
    volunteers = pl.DataFrame({"set": "volunteers", "id": ids[(circle == circle[0]) & ~is_newcomer][::2]})
    return edges, people.insert_column(0, pl.Series("id", ids)), labels, courses, enrollments, volunteers


def _generate_courses(rng: np.random.Generator, ids: np.ndarray, club: np.ndarray) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the courses, and one enrollment for each student. Most choose the subject that goes with their club."""
    names = [f"{subject} {101 + index}" for subject, index in product(_SUBJECTS, range(_COURSES_PER_SUBJECT))]
    course_ids = np.array([f"c{number:02}" for number in range(1, len(names) + 1)])
    subject = np.where(rng.random(len(ids)) < 0.6, club, rng.integers(len(_SUBJECTS), size=len(ids)))
    course = subject * _COURSES_PER_SUBJECT + rng.integers(_COURSES_PER_SUBJECT, size=len(ids))
    return pl.DataFrame({"id": course_ids, "name": names}), pl.DataFrame({"source": ids, "target": course_ids[course]})


def _generate_profiles(rng: np.random.Generator, club: np.ndarray, circle: np.ndarray) -> pl.DataFrame:
    def sample_group_values(group_values: np.ndarray, group: np.ndarray, fraction: float) -> np.ndarray:
        """Return each person's group value with probability `fraction`, and otherwise a random group's."""
        return np.where(
            rng.random(_PERSON_COUNT) < fraction, group_values[group], rng.choice(group_values, _PERSON_COUNT)
        )

    circle_count = len(_CLUBS) * _CIRCLES_PER_CLUB
    names = [" ".join(words) for words in product(_COLORS.split(), _ANIMALS.split())]
    age = (rng.uniform(19, 27, circle_count)[circle] + rng.normal(0, 1.1, _PERSON_COUNT)).round().clip(18).astype(int)
    days_enrolled = ((age - 18) * 200 + rng.normal(200, 220, _PERSON_COUNT)).clip(0).astype(int)
    topics = np.array(list(_CLUBS.values()))
    interests = np.column_stack(
        [
            topics[sample_group_values(np.arange(len(_CLUBS)), club, 0.8), rng.integers(5, size=_PERSON_COUNT)]
            for _ in range(4)
        ]
    )
    return pl.DataFrame(
        {
            "name": rng.permutation(names)[:_PERSON_COUNT],
            "age": age,
            "dorm": sample_group_values(rng.permutation(np.resize(_DORMS, circle_count)), circle, 0.7),
            "interests": [";".join(sorted(set(row))) for row in interests.tolist()],
            "study_hours": (rng.uniform(12, 30, len(_CLUBS))[club] + rng.normal(0, 3.5, _PERSON_COUNT))
            .clip(1)
            .round(1),
            "joined": [date(2025, 9, 1) - timedelta(days) for days in days_enrolled.tolist()],
            "has_bike": sample_group_values(np.arange(len(_CLUBS)) % 2 == 0, club, 0.6),
        }
    )


def _generate_edges(
    rng: np.random.Generator, ids: np.ndarray, club: np.ndarray, circle: np.ndarray, is_newcomer: np.ndarray
) -> pl.DataFrame:
    sources, targets = np.triu_indices(_PERSON_COUNT, 1)
    sociability = np.where(is_newcomer, 0.0, rng.lognormal(0, 0.4, _PERSON_COUNT))
    rate = np.select([circle[sources] == circle[targets], club[sources] == club[targets]], [0.2, 0.035], 0.0004)
    is_true = rng.random(len(sources)) < rate * sociability[sources] * sociability[targets]
    is_false = rng.random(len(sources)) < 0.001 * sociability[sources] * sociability[targets]
    observed = np.flatnonzero(is_true | is_false)
    probability = np.where(is_true[observed], rng.beta(5, 1.6, len(observed)), rng.beta(1.6, 4, len(observed)))
    return pl.DataFrame(
        {
            "source": ids[sources[observed]],
            "target": ids[targets[observed]],
            "probability": probability.round(2).clip(0.01),
        }
    )
