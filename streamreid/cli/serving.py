"""Commands for the HTTP API and the web console."""

from typing import Annotated, Literal

from typer import Argument, Option, Typer

from streamreid.cli.options import (
    AsJson,
    ConfigFile,
    DataDir,
    DetectorName,
    Device,
    Host,
    ModelFile,
    Port,
    Redis,
    settings,
)
from streamreid.cli.terminal import messages, print_json, print_table, stop_on_signals

token_app = Typer(help="Say who may use the server.", no_args_is_help=True)

Name = Annotated[str, Argument(metavar="NAME")]


def serve(
    port: Port = None,
    host: Host = None,
    detector: DetectorName = None,
    model: ModelFile = None,
    device: Device = None,
    config: ConfigFile = None,
    data_dir: DataDir = None,
    redis: Redis = None,
) -> None:
    """Serve the HTTP API and the web console."""
    from streamreid.web.server import serving

    options = {"detector": detector, "model": model, "device": device}
    site = settings(
        config, data_dir=data_dir, redis=redis, server={"port": port, "host": host}, **options
    )
    with stop_on_signals() as stop, serving(site):
        stop.wait()


@token_app.command()
def add(
    name: Name,
    role: Annotated[
        Literal["viewer", "operator"], Option(help="A viewer looks and searches, and no more.")
    ] = "viewer",
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Make a token, and write it to a file that only you can read."""
    from streamreid.web.tokens import Tokens

    path = Tokens(settings(config, data_dir=data_dir).data_dir).add(name, role)
    messages.print(
        f"The {role} token for {name} is in this file; delete the file once it is copied:"
    )
    print(path)


@token_app.command("list")
def list_tokens(
    config: ConfigFile = None, data_dir: DataDir = None, as_json: AsJson = False
) -> None:
    """Show the tokens' names and roles."""
    from streamreid.web.tokens import Tokens

    users = Tokens(settings(config, data_dir=data_dir).data_dir).users()
    if as_json:
        print_json({"name": user.name, "role": user.role} for user in users)
    else:
        print_table(("name", "role"), [(user.name, user.role) for user in users])


@token_app.command()
def remove(name: Name, config: ConfigFile = None, data_dir: DataDir = None) -> None:
    """Revoke a token. A running server refuses it at once."""
    from streamreid.web.tokens import Tokens

    Tokens(settings(config, data_dir=data_dir).data_dir).remove(name)
    messages.print(f"Revoked {name}.")
