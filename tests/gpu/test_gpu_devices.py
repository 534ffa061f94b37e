"""The checks that precede work on a GPU. Most need neither a GPU nor the `gpu` extra."""

import pytest
from click.testing import CliRunner
from fixtures import build_graph

import lacunet
from lacunet.cli.main import lacunet as command
from lacunet.core.diagnostics import format_for_shell
from lacunet.embedding.registry import make_method
from lacunet.evaluation.checkpoint_keys import format_estimator

GPU_METHODS = ["blend", "deepwalk", "node2vec", "abrw"]
GRAPH = build_graph(3, [(0, 1), (1, 2)])


@pytest.mark.parametrize("arguments", [["embed", "absent.csv", "-o", "out.npz"], ["neighbors", "absent.npz", "--all"]])
def test_missing_extra_is_reported_before_input_is_read(monkeypatch, tmp_path, arguments):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("lacunet.gpu.devices.find_spec", lambda name: None)
    result = CliRunner().invoke(command, [*arguments, "--device", "cuda"])
    assert 'pip install "lacunet[gpu]", or use --device cpu' in format_for_shell(result.exception)


def test_missing_gpu_is_reported(monkeypatch):
    monkeypatch.setattr(pytest.importorskip("torch").cuda, "is_available", lambda: False)
    with pytest.raises(lacunet.InputError, match=r"needs an NVIDIA GPU.*device='cpu'"):
        lacunet.embed(GRAPH, device="cuda")


def test_insufficient_gpu_memory_is_reported(monkeypatch):
    monkeypatch.setattr("lacunet.gpu.devices.open_gpu", lambda: None)
    monkeypatch.setattr("lacunet.gpu.devices.get_free_gpu_bytes", lambda: 10**8)
    message = r"of GPU memory, and 0\.1 GB is free"
    for method in GPU_METHODS:
        with pytest.raises(lacunet.TooLargeError, match=message):
            lacunet.embed(GRAPH, method, device="cuda")
    with pytest.raises(lacunet.TooLargeError, match=message):
        lacunet.neighbors(lacunet.embed(GRAPH, dim=4), device="cuda")


def test_unknown_device_is_rejected():
    with pytest.raises(lacunet.InputError, match="'gpu', but must be one of cpu, cuda"):
        lacunet.embed(GRAPH, device="gpu")
    with pytest.raises(lacunet.InputError, match="'gpu', but must be one of cpu, cuda"):
        lacunet.neighbors(lacunet.embed(GRAPH, dim=4), device="gpu")


def test_cpu_only_method_is_rejected():
    result = CliRunner().invoke(
        command, ["embed", "absent.csv", "-o", "out.npz", "--method", "line", "--device", "cuda"]
    )
    assert "line can't run on a GPU" in format_for_shell(result.exception)


def test_cluster_rejects_gpu():
    pytest.importorskip("distributed")
    with pytest.raises(lacunet.InputError, match="Omit device='cuda'"):
        lacunet.embed_on_cluster("absent.parquet", "out.parquet", None, device="cuda")


@pytest.mark.parametrize("method", GPU_METHODS)
def test_checkpoint_key_does_not_depend_on_device(method):
    assert format_estimator(make_method(method, device="cuda")) == format_estimator(make_method(method))
