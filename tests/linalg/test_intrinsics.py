"""The LLVM intrinsics, compiled for other processors than this one."""

import runpy

import llvmlite.binding as llvm
import numba
import pytest
from llvmlite import ir
from numba import types
from numba.core import codegen
from numba.core.extending import _Intrinsic
from numba.core.registry import cpu_target

from lacunet.linalg import intrinsics

MATRIX = types.float32[:, ::1]
ROWS = types.int32[::1]
INDEX = types.intp
ARGUMENT_TYPES = {
    "compute_dot_tile": (MATRIX, INDEX, INDEX, MATRIX, ROWS, MATRIX, ROWS),
    "combine_tile": (MATRIX, INDEX, MATRIX, INDEX, MATRIX, ROWS),
    "sum_rows_16": (MATRIX, INDEX, INDEX, types.float32[::1], ROWS, INDEX, INDEX, MATRIX),
    "sum_rows_64": (MATRIX, INDEX, INDEX, types.float32[::1], ROWS, INDEX, INDEX, types.int16[:, ::1]),
    "prefetch_row": (MATRIX, INDEX),
    "prefetch_element": (ROWS, INDEX),
    "read_counter": (types.int64[::1], INDEX),
    "advance_counter": (types.int64[::1], INDEX, INDEX),
}
AARCH64_INSTRUCTIONS = {
    "prefetch_row": "prfm",
    "prefetch_element": "prfm",
    "read_counter": "ldar",
    "advance_counter": "ldaxr",
}


@pytest.fixture
def load_intrinsics(monkeypatch):
    """Return a function that executes the module afresh, for given host features and Numba environment variables."""

    def load_module(host_features, **variables):
        with monkeypatch.context() as patch:
            patch.setattr(codegen, "get_host_cpu_features", lambda: host_features)
            for name in ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES"):
                patch.delenv(name, raising=False)
            for name, value in variables.items():
                patch.setenv(name, value)
            numba.config.reload_config()
            return runpy.run_path(intrinsics.__file__)

    yield load_module
    numba.config.reload_config()


@pytest.mark.parametrize(
    ("host_features", "variables", "expected_width"),
    [
        ("+avx2,+avx512f", {}, 64),
        ("+avx2,-avx512f", {}, 16),
        ("+avx2,+avx512f", {"NUMBA_CPU_NAME": "generic"}, 16),
        ("+avx2,-avx512f", {"NUMBA_CPU_NAME": "generic"}, 16),
        ("+avx2,+avx512f", {"NUMBA_CPU_FEATURES": "+avx2"}, 16),
        ("+avx2,-avx512f", {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "+avx512f"}, 64),
    ],
)
def test_tile_width_follows_the_compilation_target(load_intrinsics, host_features, variables, expected_width):
    assert load_intrinsics(host_features, **variables)["TILE_WIDTH"] == expected_width


@pytest.mark.parametrize("name", [name for name, value in vars(intrinsics).items() if isinstance(value, _Intrinsic)])
def test_intrinsic_compiles_for_aarch64(load_intrinsics, name):
    context = cpu_target.target_context
    context.refresh()
    signature, emit_code = load_intrinsics("+neon")[name].__wrapped__(None, *ARGUMENT_TYPES[name])
    module = ir.Module()
    module.triple = "aarch64-unknown-linux-gnu"
    function_type = ir.FunctionType(ir.VoidType(), map(context.get_value_type, signature.args))
    builder = ir.IRBuilder(ir.Function(module, function_type, name).append_basic_block())
    emit_code(context, builder, signature, builder.function.args)
    builder.ret_void()

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    parsed = llvm.parse_assembly(str(module))
    parsed.verify()
    assembly = llvm.Target.from_triple(module.triple).create_target_machine().emit_assembly(parsed)
    assert AARCH64_INSTRUCTIONS.get(name, "fmla") in assembly
