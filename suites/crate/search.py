"""The `web_search` tool of open mode, on Exa or on a local catalogue."""

import os
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any

from pytest_mmeval import Context, Service, Setting, SetupError, Tool, ToolError

from .catalogue import Page, open_catalogue

BUNDLED_CATALOGUE = Path(__file__).parents[2] / "fixtures" / "crate" / "catalogue.jsonl"

_RESULTS = 5
_CHARACTERS = 1000
_LONGEST_QUERY = 1000


class SearchSetting(Setting):
    """A path, or `bundled`, since the bundled catalogue's path depends on the install."""

    def parse(self, key: str, text: str, folder: Path) -> Any:
        return super().parse(key, str(BUNDLED_CATALOGUE) if text.strip() == "bundled" else text, folder)


def check_search(context: Context) -> None:
    """Find a missing key or a broken catalogue before the first paid call."""
    if context.mode != "open":
        return
    if path := _catalogue_path(context.settings, context.model_kind):
        open_catalogue(path)
    elif not context.offline:
        try:
            _exa().check_key()
        except SetupError as error:
            raise SetupError(f"{error} Or search a local catalogue with --set search=PATH.") from None


def search_tool(settings: Mapping[str, Any], model_kind: str) -> Tool:
    path = _catalogue_path(settings, model_kind)
    if path is None:
        return _tool(_search_exa, _exa().url.rstrip("/"), local=False)
    catalogue = open_catalogue(path)

    async def search_catalogue(query: str) -> list[Page]:
        return catalogue.search(query, _RESULTS)

    return _tool(search_catalogue, catalogue.digest, local=True)


def _catalogue_path(settings: Mapping[str, Any], model_kind: str) -> Path | None:
    """Only a real model reaches Exa: the oracle, the baseline and a file of answers work offline."""
    path: Path | None = settings["search"]
    return path or (None if model_kind in ("chat", "agent") else BUNDLED_CATALOGUE)


def _tool(find: Callable[[str], Awaitable[list[Page]]], source: str, *, local: bool) -> Tool:
    async def web_search(query: str) -> list[Page] | str:
        """Search the web. Gives the title, address and text of the best few pages."""
        # Exa would refuse these, which would make an error of what is the model's own mistake.
        if not query.strip() or len(query) > _LONGEST_QUERY:
            raise ToolError(f"the query must have 1 to {_LONGEST_QUERY} characters")
        return [{**page, "text": page["text"][:_CHARACTERS]} for page in await find(query)] or "No results."

    return Tool(web_search, source=f"{source}, {_RESULTS} results of {_CHARACTERS} characters", local=local)


def _exa() -> Service:
    url = os.environ.get("EXA_BASE_URL", "").strip() or "https://api.exa.ai"
    return Service("Exa", url, key_variable="EXA_API_KEY", key_header="x-api-key")


async def _search_exa(query: str) -> list[Page]:
    body = {"query": query, "numResults": _RESULTS, "contents": {"text": {"maxCharacters": _CHARACTERS}}}
    reply = await _exa().post("/search", body, valid=_has_results)
    return [_exa_page(result) for result in reply["results"][:_RESULTS]]


def _has_results(reply: Any) -> bool:
    results = reply.get("results") if isinstance(reply, dict) else None
    return isinstance(results, list) and all(isinstance(result, dict) for result in results)


def _exa_page(result: Mapping[str, Any]) -> Page:
    """Exa guarantees none of a result's fields."""
    page = {name: str(result.get(name) or "") for name in ("title", "url", "text")}
    if not page["text"] and isinstance(highlights := result.get("highlights"), list):
        page["text"] = " … ".join(map(str, highlights))
    return page
