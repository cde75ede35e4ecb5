"""Files sent from a browser. They wait in the workspace until a job has ingested them."""

import re
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from engine.store import Workspace


def save_upload(workspace: Workspace, name: str, content: BinaryIO) -> Path:
    """Each file gets its own folder, because explorers give many downloads one name."""
    folder = workspace.root / "uploads" / uuid.uuid4().hex
    folder.mkdir(parents=True)
    draft = folder / ".partial"
    with draft.open("wb") as file:
        shutil.copyfileobj(content, file)
    # The browser chooses the name. Read as a Windows path, it is cut at both kinds of slash.
    return draft.rename(folder / (PureWindowsPath(name).name.lstrip(".") or "upload"))


def waiting_uploads(workspace: Workspace) -> list[Path]:
    """By name. A link planted in someone else's workspace is not an upload."""
    found = (path for path in workspace.root.glob("uploads/*/[!.]*") if path.resolve() == path)
    return sorted(found, key=lambda path: (path.name, path))


def name_uploads(workspace: Workspace, text: str) -> str:
    """`text` with the paths of uploads cut down to the names that the user knows them by."""
    return re.sub(re.escape(str(workspace.root / "uploads")) + r"[/\\][0-9a-f]{32}[/\\]", "", text)


def discard_uploads(workspace: Workspace, paths: Iterable[Path]) -> None:
    """Delete those of `paths` that are uploads. The user's own files are left alone."""
    for path in set(paths) & set(waiting_uploads(workspace)):
        shutil.rmtree(path.parent, ignore_errors=True)
