"""Read a site file. Whatever is wrong with it is refused with the file, the key and the cause."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from controller.errors import Refused
from controller.schema import Site
from controller.schema.values import NO_SUCH_KEY
from controller.site.checks import faults_of
from controller.site.document import Document, as_toml, copied, parse, read_text, trace
from controller.site.expand import Expansion, expand, follow_vias
from controller.site.faults import in_words
from controller.site.files import Files
from controller.site.overrides import apply_overrides

EXAMPLES = Path(__file__).parent / "examples"
MOST_SHOWN = 10


@dataclass(frozen=True)
class LoadedSite:
    path: Path
    own_text: str
    site: Site
    expansion: Expansion  # as the files have it, without the environment and the credentials

    @property
    def files(self) -> list[Path]:
        """The site file, and every file that it takes keys from."""
        profiles = (file for profile in self.expansion.profiles.values() for file in profile.files)
        return list(dict.fromkeys([self.path, *self.expansion.common_files, *profiles]))

    @property
    def text(self) -> str:
        """One file that says the same and names no other. It holds any password that they hold."""
        return as_toml(self.expansion.document) if len(self.files) > 1 else self.own_text

    @property
    def shown_text(self) -> str:
        """Every key that the files give, but for their logins."""
        document = copied(self.expansion.document)
        for name, device in document.table("devices").items():
            if "url" in device:
                device["url"] = self.site.devices[name].url
            for secret in {"password", "query"} & device.keys():
                device[secret] = "(not shown)"
        return as_toml(document)


def load_site(path: str | Path, text: str | None = None) -> Site:
    """With `text`, that is read as if it were the file at `path`. Paths in the result are absolute."""
    return read_site(path, text).site


def read_site(path: str | Path, text: str | None = None, files: Files | None = None) -> LoadedSite:
    path = Path(path)
    text = read_text(path) if text is None else text
    expansion = expand(parse(path, text), files or Files())
    document = copied(expansion.document)
    overridden = apply_overrides(document, path)
    follow_vias(document)
    try:
        site = Site.model_validate(document)
    except ValidationError as error:
        faults = list(in_words(error))
    else:
        if not (faults := list(faults_of(site))) and not expansion.unanswered:
            return LoadedSite(path, text, _anchored(site, path.absolute().parent), expansion)
    if expansion.unanswered:  # the answer may be there, under a misspelt key
        faults = [(key, cause) for key, cause in faults if cause.startswith(NO_SUCH_KEY)]
        if not faults:
            raise Refused("\n".join(expansion.unanswered))
    lines = list(dict.fromkeys(_blamed(document, key, cause, overridden) for key, cause in faults))
    more = [f"{path}: and {len(lines) - MOST_SHOWN} more"] * (len(lines) > MOST_SHOWN)
    raise Refused("\n".join(lines[:MOST_SHOWN] + more))


def _blamed(document: Document, key: str, cause: str, overridden: dict[str, str]) -> str:
    """A fault, under the file and the key that must be changed."""
    path = document.origin.file
    # A variable for a device that the file lacks shows up as that device's missing `url`.
    table = key.rpartition(".")[0] if cause.startswith("it is missing") else key
    variables = [name for at, name in overridden.items() if key.startswith(at) or at.startswith(f"{table}.")]
    origin, lacking = trace(document, key)
    if variables:
        file, note = path, f" (see {variables[0]})"
    elif origin.file == path:
        file, key, note = path, origin.key, ""
    elif lacking is not None and "device" not in lacking:  # a common file or a profile may leave it open
        file, note = path, f" (it is not in {origin.file.name} either)"
    else:
        file, key, note = origin.file, origin.key, f" (used by {path})"
    said = f"{key}: {cause}"
    if "://" in said and "@" in said:  # a URL in the wrong place may hold a password
        said = f"{said.partition('://')[0]}://…@{said.rpartition('@')[2]}"
    return f"{file}: {said[:1000]}{note}"


def _anchored(site: Site, folder: Path) -> Site:
    settings: dict[str, object] = {"state_dir": folder / site.site.state_dir}
    if site.site.policy.endswith(".onnx"):
        settings["policy"] = str(folder / site.site.policy)
    devices = {}
    for name, device in site.devices.items():
        files = {key: folder / value for key, value in device if isinstance(value, Path)}
        devices[name] = device.model_copy(update=files)
    return site.model_copy(update={"site": site.site.model_copy(update=settings), "devices": devices})
