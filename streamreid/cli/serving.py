"""Commands for the HTTP API and the web console."""

from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from streamreid.cli.configured import GALLERY, NETWORKS, SERVER, configured
from streamreid.cli.options import AsJson
from streamreid.cli.terminal import messages, print_json, print_table, stop_on_signals

if TYPE_CHECKING:
    from streamreid.config import Config

token_app = Typer(help="Say who may use the server.", no_args_is_help=True)

Name = Annotated[str, Argument(metavar="NAME")]


@configured(*SERVER, *NETWORKS, *GALLERY)
def serve(site: "Config") -> None:
    """Serve the HTTP API and the web console."""
    from streamreid.web.server import serving

    with stop_on_signals() as stop, serving(site):
        stop.wait()


@token_app.command()
@configured("data_dir")
def add(
    site: "Config",
    name: Name,
    role: Annotated[
        Literal["viewer", "operator"], Option(help="A viewer looks and searches, and no more.")
    ] = "viewer",
) -> None:
    """Make a token, and write it to a file that only you can read."""
    from streamreid.web.tokens import Tokens

    path = Tokens(site.data_dir).add(name, role)
    messages.print(
        f"The {role} token for {name} is in this file; delete the file once it is copied:"
    )
    print(path)


@token_app.command("list")
@configured("data_dir")
def list_tokens(site: "Config", as_json: AsJson = False) -> None:
    """Show the tokens' names and roles."""
    from streamreid.web.tokens import Tokens

    users = Tokens(site.data_dir).users()
    if as_json:
        print_json({"name": user.name, "role": user.role} for user in users)
    else:
        print_table(("name", "role"), [(user.name, user.role) for user in users])


@token_app.command()
@configured("data_dir")
def remove(site: "Config", name: Name) -> None:
    """Revoke a token. A running server refuses it at once."""
    from streamreid.web.tokens import Tokens

    Tokens(site.data_dir).remove(name)
    messages.print(f"Revoked {name}.")
