"""Where GitHub Actions takes a job's annotations and summary."""

import os
from pathlib import Path

from patchq.git.revision_files import folder_in_repository
from patchq.model.events import Events


def annotation_folder(root: Path) -> str | None:
    """Gives the workspace's path as annotations need it, or None outside GitHub Actions."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return None
    return folder_in_repository(root) or ""


def append_summary(markdown: str, events: Events) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(path).open("ab") as summary:
                summary.write(markdown.encode("utf8", "backslashreplace") + b"\n")
        except OSError as error:  # the check's own result matters more
            events.warn(f"can't write the job summary to {path}: {error.strerror}")
