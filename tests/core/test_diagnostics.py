import pickle

import pytest

from lacunet import InputError
from lacunet.core.diagnostics import Diagnostic, Option, format_for_shell, get_code, join_messages
from lacunet.core.validation import check_integer


@pytest.mark.parametrize(
    ("option", "keyword", "flag"),
    [
        (Option("node_id"), "node_id=", "--node-id"),
        (Option("method", "blend"), "method='blend'", "--method blend"),
        (Option("directed", True), "directed=True", "--directed"),
        (Option("header", False), "header=False", "--no-header"),
        (Option("dim", 0), "dim=0", "--dim 0"),
        (Option("day_first", False, "--month-first"), "day_first=False", "--month-first"),
    ],
)
def test_option_is_a_keyword_in_python_and_a_flag_in_the_shell(option, keyword, flag):
    error = InputError(Diagnostic("example", "Pass {option}.", option=option))
    assert str(error) == f"Pass {keyword}."
    assert format_for_shell(error) == f"Pass {flag}."


def test_nested_diagnostics_keep_options_and_braces_in_user_text():
    inner = Diagnostic("example", "{value!r} needs {option}", value="{x}", option=Option("numeric"))
    joined = join_messages(["{plain}", inner], "{}")
    assert joined == "{plain}{}'{x}' needs numeric="
    assert format_for_shell(joined) == "{plain}{}'{x}' needs --numeric"


def test_diagnostic_survives_pickling():
    diagnostic = Diagnostic("example", "{code:,} {option}", code=1200, option=Option("top"))
    restored = pickle.loads(pickle.dumps(InputError(diagnostic))).args[0]
    assert (restored, get_code(restored), restored.fields) == ("1,200 top=", "example", diagnostic.fields)
    assert get_code("plain text") is None


@pytest.mark.parametrize("value", [0, -1, 1.0, True, "3", None])
def test_check_integer_names_parameter_and_value(value):
    with pytest.raises(InputError) as raised:
        check_integer("top", value)
    assert str(raised.value) == f"top is {value!r}, but must be an integer of 1 or more."
