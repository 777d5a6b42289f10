"""Named tokens. Only their hashes are needed, so a token's own file may be deleted."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from filelock import FileLock

from streamreid.core.errors import InputError
from streamreid.core.files import replacing

FIRST_USER = "admin"
NAME = re.compile(r"\w[\w.@-]{0,59}")

Role = Literal["viewer", "operator"]


@dataclass(frozen=True, slots=True)
class User:
    name: str
    role: Role


class Tokens:
    def __init__(self, data_dir: Path) -> None:
        data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._folder = data_dir / "tokens"
        self._folder.mkdir(exist_ok=True, mode=0o700)
        self._path = self._folder / "users.json"
        self._lock = FileLock(self._folder / "users.lock", mode=0o600)

    def users(self) -> list[User]:
        return list(self._read().values())

    def user_of(self, token: str) -> User | None:
        return self._read().get(_digest(token))

    def file_of(self, name: str) -> Path:
        return self._folder / f"{name}.token"

    def ensure_first(self) -> None:
        with self._lock:
            if not self._path.exists():
                self.add(FIRST_USER, "operator")

    def add(self, name: str, role: Role) -> Path:
        if not NAME.fullmatch(name):
            raise InputError("a token's name is up to 60 letters, digits and . @ - _")
        token = secrets.token_urlsafe(32)
        with self._lock:
            if name != FIRST_USER:
                self.ensure_first()
            users = self._read()
            if name.casefold() in (user.name.casefold() for user in users.values()):
                raise InputError(f"{name} already has a token; remove it first")
            _write_private(self.file_of(name), f"{token}\n".encode())
            _write_private(
                self._path, msgspec.json.encode(users | {_digest(token): User(name, role)})
            )
        return self.file_of(name)

    def remove(self, name: str) -> None:
        with self._lock:
            users = self._read()
            kept = {digest: user for digest, user in users.items() if user.name != name}
            if len(kept) == len(users):
                raise InputError(f"no token is called {name!r}; `streamreid token list` shows them")
            _write_private(self._path, msgspec.json.encode(kept))
            self.file_of(name).unlink(missing_ok=True)

    def _read(self) -> dict[str, User]:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=dict[str, User])
        except FileNotFoundError:
            return {}
        except msgspec.DecodeError:
            raise InputError(
                f"{self._path}: is damaged; delete it to start with new tokens"
            ) from None


def _digest(token: str) -> str:
    return hashlib.sha256(token.strip().encode()).hexdigest()


def _write_private(path: Path, content: bytes) -> None:
    with replacing(path, private=True) as partial:
        partial.write_bytes(content)
