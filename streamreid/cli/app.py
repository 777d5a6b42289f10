"""The `streamreid` command."""

import os
import re
import sys
from typing import NoReturn

import typer

from streamreid.cli import adapting, gallery, running, search, serving, training, watching
from streamreid.cli.terminal import messages, show_logs
from streamreid.core.environment import collect_rarely
from streamreid.core.errors import StreamReidError

app = typer.Typer(
    help="Follow people across cameras.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    running.demo,
    running.run,
    search.people,
    search.search,
    running.compare,
    search.suggestions,
    watching.alerts,
    gallery.forget,
    serving.serve,
    search.cameras,
    adapting.harvest,
    adapting.adapt,
    running.track,
    running.embed,
    running.doctor,
):
    app.command()(command)
app.command()(training.train)
app.command("eval")(training.evaluate)
app.add_typer(watching.watch_app, name="watch")
app.add_typer(gallery.gallery_app, name="gallery")
app.add_typer(serving.token_app, name="token")
app.add_typer(training.model_app, name="model")


def main() -> None:
    _hide_logins_from_process_list()
    show_logs()
    collect_rarely()
    try:
        sys.exit(app(prog_name="streamreid", standalone_mode=False))
    except BrokenPipeError:  # the reader has had enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except StreamReidError as error:
        _fail(str(error))
    except typer.TyperException as error:
        _fail(error.format_message(), prefix="streamreid: " * (len(sys.argv) > 1))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _fail(message: str, prefix: str = "streamreid: ") -> NoReturn:
    # A usage error may repeat an argument, and that may be a URL.
    messages.print(prefix + re.sub(r"(?<=://)(?!user:password@|:password@)\S*@", "***@", message))
    sys.exit(2)


def _hide_logins_from_process_list() -> None:
    if any("://" in argument for argument in sys.argv):
        from setproctitle import setproctitle

        shown = [re.sub(r"://.*", "://...", argument, flags=re.DOTALL) for argument in sys.argv[1:]]
        setproctitle(" ".join(["streamreid", *shown]))
