"""Reading YAML into a strict model, with errors that name the place and hide the values."""

import os
import re
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from streamreid.core.errors import InputError, describe_invalid

VARIABLE = re.compile(r"\$\{(\w+)\}")
MAX_NODES = 200_000
Model = TypeVar("Model", bound=BaseModel)


class Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True
    )


def expand(text: str) -> str:
    """Replace each ${NAME} with that environment variable."""

    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise InputError(f"the environment variable {match[1]} is not set")
        return os.environ[match[1]]

    return VARIABLE.sub(value, text)


def read_yaml(path: Path) -> dict[str, Any]:
    """Scalars stay text, so that a camera called 010 or a password `no` is left as typed."""
    try:
        root = yaml.compose(path.read_bytes(), yaml.SafeLoader)
        content = _Reader().convert(root) if root else {}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "check its indentation (no tabs), and quote values that hold : # @ % * or !"
        raise InputError(f"{path}, line {line}: not valid YAML; {hint}") from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{path}: expected YAML, as UTF-8 text") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected lines of `key: value`")
    return content


def validated(model: type[Model], values: dict[str, Any], where: Path | None = None) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{where}: " * bool(where) + describe_invalid(error)) from None


class _Reader:
    def __init__(self) -> None:
        self._nodes = 0

    def convert(self, node: yaml.Node) -> Any:
        self._nodes += 1
        if self._nodes > MAX_NODES:
            raise InputError(f"holds more than {MAX_NODES:,} values")
        if isinstance(node, yaml.ScalarNode):
            if not node.tag.startswith("tag:yaml.org"):
                raise InputError(
                    f"line {node.start_mark.line + 1}: quote a value that starts with !"
                )
            return None if node.tag.endswith(":null") else expand(node.value)
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item) for item in node.value]
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key.value, str) or key.value in own:
                raise InputError(
                    f"line {key.start_mark.line + 1}: this key is repeated, or is not a name"
                )
            own[key.value] = self.convert(value)
        merged = own.pop("<<") if isinstance(own.get("<<"), dict) else {}
        return merged | own
