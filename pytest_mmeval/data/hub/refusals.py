"""Why the Hub will not give something, however often it is asked."""

import posixpath
from typing import Any

from pytest_mmeval.redaction import redact
from pytest_mmeval.text import one_line


def lasting_refusal(response: Any) -> str | None:
    """The cause and what to do about it. A missing file is no refusal, since optional files are looked for too."""
    status, code = response.status_code, response.headers.get("x-error-code")
    said = one_line(redact(response.headers.get("x-error-message", "")), 200)
    # A file comes from another host after a redirect, and that host is never sent the token.
    first_request = (response.history or [response])[0].request
    has_token = "authorization" in first_request.headers
    if code == "RevisionNotFound":
        return "the Hub has no such revision of it. Check the branch, tag or commit after the @."
    if code == "GatedRepo":
        account = "the account behind HF_TOKEN" if has_token else "your account, and set HF_TOKEN"
        return f"it is gated. Ask for access on its page on the Hub with {account}."
    if status == 401 and has_token and not response.history:
        return "the Hub refused the token. Set HF_TOKEN to one that may read this dataset."
    if code == "RepoNotFound" or (status == 401 and not response.history):
        access = "the account behind HF_TOKEN has no access" if has_token else "set HF_TOKEN"
        return f"the Hub shows no dataset of that name. Check the spelling. If it is private, {access}."
    if status in (401, 402, 403, 410, 451) or code == "EgressLimitReached":
        name = posixpath.basename(first_request.url.path)
        answer = f"the Hub answered {status} {response.reason_phrase} for {name}" + (f" ({said})." if said else ".")
        return answer + (" Check what HF_TOKEN is allowed to read." if "token" in said.lower() else "")
    return None
