"""Keys that come from the environment or from systemd credentials, in place of the file's."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import create_model

from controller.errors import Refused
from controller.site.schema import Site
from controller.site.values import nearest

PREFIX, STEP = "AIRWARDEN_", "__"


def apply_overrides(document: dict[str, Any]) -> dict[str, str]:
    """Change the document, and say which variable or credential each changed key came from."""
    origins: dict[str, str] = {}
    for kind, given in _sources():
        for parts, text in _leaves(given, ()):
            origin = f"{kind} {PREFIX}{STEP.join(parts).upper()}"
            origins[_put(document, parts, text, origin)] = origin
    return origins


def _sources() -> Iterator[tuple[str, dict[str, Any]]]:
    """The environment comes last, so it wins."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    try:
        credentials = _ours(os.listdir(folder) if folder else [])
        if not (variables := _ours(list(os.environ))) and not credentials:
            return
        import pydantic_settings as settings  # a tenth of a second, which most starts can do without

        config = settings.SettingsConfigDict(
            env_prefix=PREFIX, env_nested_delimiter=STEP, enable_decoding=False
        )
        tables: dict[str, Any] = dict.fromkeys(Site.model_fields, (dict[str, Any] | None, None))
        model = create_model(
            "Overrides", __base__=settings.BaseSettings, __cls_kwargs__=dict(config), **tables
        )
        if folder and credentials:
            files = settings.SecretsSettingsSource(model, secrets_dir=Path(folder))
            yield "the credential", settings.NestedSecretsSettingsSource(files, secrets_dir=Path(folder))()
        if variables:
            yield "the variable", settings.EnvSettingsSource(model)()
    except (OSError, UnicodeDecodeError) as error:
        cause = getattr(error, "strerror", "a file is not UTF-8 text")
        raise Refused(f"the credentials in {folder} cannot be read: {cause}") from None


def _ours(names: list[str]) -> list[str]:
    """pydantic-settings passes over a name that it does not know, so a misspelt one is caught here."""
    ours = [name for name in names if name.upper().startswith(PREFIX)]
    for name in ours:
        table = name[len(PREFIX) :].partition(STEP)[0]
        if table.lower() not in Site.model_fields:
            tables = [table.upper() for table in Site.model_fields]
            raise Refused(
                f"{name}: the site file has no table {table}; {nearest(table.split('_')[0], tables)} "
                f"(two underscores go between keys, as in {PREFIX}SITE{STEP}MODE)"
            )
    return ours


def _leaves(given: Any, parts: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(given, dict):
        for part, inner in given.items():
            yield from _leaves(inner, (*parts, part))
    elif given is not None:
        yield parts, str(given)


def _put(document: dict[str, Any], parts: tuple[str, ...], text: str, origin: str) -> str:
    node: Any = document
    key: list[str] = []
    for part in parts:
        table = node
        if not isinstance(table, dict):
            raise Refused(
                f"{origin}: {'.'.join(key)} is not a table, so it can only be replaced whole, in JSON"
            )
        # A variable's name has neither case nor punctuation.
        key.append(next((name for name in table if _plain(name) == _plain(part)), part))
        node = table.setdefault(key[-1], {})
    table[key[-1]] = text if parts[-1] in ("password", "username") else _decoded(text)
    return ".".join(key)


def _plain(name: str) -> str:
    return "".join(letter if letter.isalnum() else "_" for letter in name.lower())


def _decoded(text: str) -> Any:
    try:
        return json.loads(text) if text.lstrip().startswith(("[", "{")) else text
    except (ValueError, RecursionError):
        return text
