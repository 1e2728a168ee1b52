"""The files that a URL names for TLS."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlalchemy import URL

_NAMES_A_FILE = re.compile(r"(?i)ssl[-_]?(ca|rootcert|cert|key|crl)")


def with_full_paths(url: "URL", folder: Path) -> "URL":
    """Raises a `ValueError` that names the option whose file is missing."""
    for name, (*_, path) in url.normalized_query.items():
        if _NAMES_A_FILE.fullmatch(name) and (name, path) != ("sslrootcert", "system"):
            file = folder.absolute() / os.path.expanduser(path)  # noqa: PTH111 (never raises)
            if not os.access(file, os.R_OK) or file.is_dir():  # the text may be a key, so hide it
                raise ValueError(
                    f"`{name}` names no file that we can read; paths start from {folder.absolute()}"
                )
            url = url.update_query_dict({name: str(file)})
    return url


def require_key(certificate: str, key_option: str, authority_option: str) -> None:
    """For a client's certificate with no key file. In Prisma, that option names the server's."""
    file = Path(certificate)
    if file.is_file() and b"PRIVATE KEY" not in file.read_bytes():
        raise ValueError(
            f"`sslcert` is the client's certificate, and needs `{key_option}`; "
            f"to verify the server with this file, write `{authority_option}`"
        )
