"""How a benchmark names a dataset on the Hugging Face Hub."""

from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True)
class Hub:
    """A dataset on the Hub.

    `split` is its name there, if that differs from ours. `files` picks the data files, and `archive` names
    a tar or zip file in the repository that holds the media to which the rows point. With `*`, it names several.
    A tuple as `config` joins the rows of several, which must hold their media themselves.
    """

    repo: str
    _: KW_ONLY
    split: str | None = None
    revision: str | None = None
    config: str | tuple[str, ...] | None = None
    files: str | None = None
    archive: str | None = None

    def __str__(self) -> str:
        return f"hf:{self.repo}" + (f"@{self.revision}" if self.revision else "")
