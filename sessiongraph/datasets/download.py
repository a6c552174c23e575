"""Fetching a published file, and making sure that it is the published one."""

import hashlib
import http.client
import os
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from sessiongraph.errors import InputError
from sessiongraph.files import write_atomically

GITHUB = "https://raw.githubusercontent.com"
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class RemoteFile:
    """A file's public address and its SHA-256."""

    url: str
    sha256: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def download(self, dataset: str, path: Path) -> None:
        """Saves the file at ``path``, from ``SESSIONGRAPH_MIRROR`` if that is set."""
        url = self._address(dataset)
        remedy = (
            f"SESSIONGRAPH_MIRROR can name a folder or URL that holds {dataset}/{self.name}, "
            f"a copy of {self.url}"
        )
        try:
            with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
                content = response.read()
        except (OSError, http.client.HTTPException, ValueError) as error:
            reason = getattr(error, "reason", error)
            raise InputError(f"Could not download {url}: {reason}. {remedy}") from error
        if not self.matches(content):
            raise InputError(
                f"{url} is not the published file: its SHA-256 differs. It was not kept. {remedy}"
            )
        write_atomically(path, content)

    def read(self, path: Path) -> bytes:
        """The content of the copy at ``path``, checked."""
        content = path.read_bytes()
        if not self.matches(content):
            raise InputError(
                f"{path} is damaged: its SHA-256 is not the published one. "
                "Delete it, and it will be downloaded again."
            )
        return content

    def matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256

    def _address(self, dataset: str) -> str:
        mirror = os.environ.get("SESSIONGRAPH_MIRROR")
        if not mirror:
            return self.url
        if "://" not in mirror:
            mirror = Path(mirror).expanduser().resolve().as_uri()
        return f"{mirror.rstrip('/')}/{dataset}/{self.name}"
