"""The `lacunet methods` command."""

import click

from lacunet.embedding.names import METHODS
lazy from lacunet.embedding.registry import make_method


@click.command("methods")
@click.argument("name", required=False)
def run_methods(name: str | None) -> None:
    """List the methods, or the parameters that --set takes for one."""
    formatter = click.get_current_context().make_formatter()
    if name is None:
        for method_name, entry in METHODS.items():
            summary = make_method(method_name).get_description().partition("\n")[0]
            formatter.write_dl(
                [(f"{method_name:9}", " ".join([summary, *(f"({key}={value})" for key, value in entry.presets)]))]
            )
    else:
        method = make_method(name)
        formatter.write(f"{method.get_description()}\n\nUses: {', '.join(sorted(method.uses))}.\n\n")
        values = {key: str(value).lower() for key, value in method.get_params().items()}
        formatter.write_dl(
            [
                (f"{key}={values[key]}", f"{constraint.help} Takes {constraint.describe()}.")
                for key, constraint in method.get_constraints().items()
            ]
        )
    click.echo(formatter.getvalue(), nl=False)
