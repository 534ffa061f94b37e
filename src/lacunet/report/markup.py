"""The Jinja environment. It escapes every value, so user text is never interpreted as markup."""

from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from lacunet.core.formatting import format_count


def render_template(name: str, **context: object) -> str:
    """Render the template `name` in assets/."""
    return _ENVIRONMENT.get_template(name).render(**context)


def read_asset(name: str) -> str:
    """Return the text of the file `name` in assets/."""
    return files("lacunet.report").joinpath("assets", name).read_text("utf-8")


def format_percent(fraction: float) -> str:
    """Format a fraction, without rounding it to 0% or 100%."""
    if 0 < fraction < 0.001:
        return "<0.1%"
    if 0.999 < fraction < 1:
        return ">99.9%"
    return f"{fraction:.1%}" if 0 < fraction < 0.0995 or 0.995 <= fraction < 1 else f"{fraction:.0%}"


def _format_decimals(value: float, precision: int) -> str:
    return f"{value:.{precision}f}"


_ENVIRONMENT = Environment(
    loader=PackageLoader("lacunet.report", "assets"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.globals.update(format_count=format_count)
_ENVIRONMENT.filters.update(number="{:,}".format, percent=format_percent, decimals=_format_decimals)
