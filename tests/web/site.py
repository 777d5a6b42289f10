"""A real server on a gallery."""

from contextlib import contextmanager

import httpx

from streamreid.web.server import serving
from streamreid.web.tokens import Tokens
from tests.servers import free_port


def token(config, name="admin"):
    return Tokens(config.data_dir).file_of(name).read_text().strip()


@contextmanager
def served(config, verify=True, **server):
    """A client with the first token."""
    settings = config.server.model_copy(update={"port": free_port(), **server})
    with serving(config.model_copy(update={"server": settings})) as url:
        headers = {"Authorization": f"Bearer {token(config)}"}
        with httpx.Client(base_url=url, headers=headers, timeout=120, verify=verify) as client:
            yield client


@contextmanager
def signed_in(browser, url, secret, **options):
    """A page that fails the test on a script error, or a request to any other address."""
    context, problems = browser.new_context(base_url=str(url), **options), []
    page = context.new_page()
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: problems.append(error))
    local = (str(url), "blob:", "data:")
    page.on("request", lambda r: r.url.startswith(local) or problems.append(r.url))
    page.goto("/")
    page.get_by_label("Token").fill(secret)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("heading", name="Live", exact=True).wait_for()
    try:
        yield page
    finally:
        context.close()
    assert not problems
