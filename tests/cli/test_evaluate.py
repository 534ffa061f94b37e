import polars as pl
import pytest
from click.testing import CliRunner

from lacunet import InputError, OutputError
from lacunet.cli.main import lacunet
from lacunet.datasets.demo import write_demo_files
from lacunet.evaluation import schedule

GRAPH = "edges.csv --nodes people.csv --labels labels.csv"


@pytest.fixture(autouse=True)
def _write_inputs(tmp_path, monkeypatch):
    write_demo_files(tmp_path)
    monkeypatch.chdir(tmp_path)


def run_cli(arguments):
    return CliRunner().invoke(lacunet, arguments, catch_exceptions=False)


def test_a_sweep_resumes_and_writes_its_table_and_figure(tmp_path, monkeypatch):
    execute_run = schedule.execute_run
    started_runs = []

    def interrupt_third_run(experiment, run, threads):
        started_runs.append(run)
        if len(started_runs) == 3:
            raise KeyboardInterrupt
        return execute_run(experiment, run, threads)

    monkeypatch.setattr(schedule, "execute_run", interrupt_third_run)
    sweep = "--method tadw --keep-links 0.1 --keep-links 0.5,1 --dim 16,32 --score link_auc,micro_f1 --seeds 1"
    arguments = f"evaluate {GRAPH} {sweep} -o out.csv --figure out.png"
    assert run_cli(arguments).exit_code
    result = run_cli(arguments)
    assert "6 runs over 1 seed, 2 from the journal" in result.stderr
    table = pl.read_csv("out.csv")
    assert table.select("dim", "keep_links", "score").n_unique() == len(table) == 12
    assert table.filter(dim=32, score="link_auc")["mean"].is_sorted()
    assert len(result.stdout.splitlines()) == 13
    assert sorted(path.name for path in tmp_path.glob("out*")) == ["out.csv", "out.png"]


def test_vectors_made_from_a_written_split_score_as_the_method_itself_does():
    run_cli(f"evaluate {GRAPH} --write-split train.tsv held_out.tsv")
    run_cli("embed train.tsv --nodes people.csv --method tadw -o external.npz")
    run_cli(f"evaluate {GRAPH} --method tadw --vectors external.npz --hidden-links held_out.tsv --seeds 1 -o out.csv")
    table = pl.read_csv("out.csv")
    assert "link_auc" in table["score"]
    assert table.filter(method="external.npz")["mean"].to_list() == pytest.approx(table.filter(method="tadw")["mean"])


def test_vectors_that_were_made_from_the_label_are_rejected():
    run_cli("embed edges.csv --nodes people.csv --method attrpure -o all.npz")
    with pytest.raises(InputError, match="made from the column 'dorm'"):
        run_cli("evaluate edges.csv --nodes people.csv --labels dorm --vectors all.npz")


@pytest.mark.parametrize("options", ["--write-split edges.csv held_out.csv", "--hidden-links labels.csv -o labels.csv"])
def test_no_input_is_overwritten(options):
    with pytest.raises(OutputError, match="one of the inputs"):
        run_cli(f"evaluate edges.csv {options}")
