"""What a run's calls used and cost, in sentences."""

from collections.abc import Iterator

from pytest_mmeval.runs.run import Run
from pytest_mmeval.text import count

_ROLES = {"control": "to check that the server reads the media", "stt": "transcriber", "tool": "tools"}


def usage_lines(run: Run) -> Iterator[str]:
    for role, used in run.header["usage"].items():
        parts = [f"{used[name]:,} {name}" for name in ("reused", "failed") if used.get(name)]
        of_those = f" ({', '.join(parts)})" if parts else ""
        tokens = (
            f", {used['input_tokens']:,} tokens in, {used.get('output_tokens', 0):,} out"
            if "input_tokens" in used
            else ""
        )
        heard = f", {used['audio_seconds']:,.0f} s of audio" if "audio_seconds" in used else ""
        yield f"{_ROLES.get(role, role)}: {count(used['calls'], 'call')}{of_those}{tokens}{heard}"
    if cost := run.header.get("cost"):
        spent = f", of which ${cost['spent']:,.4f} in this run" if cost["spent"] != cost["total"] else ""
        left_out = f" (without {', '.join(cost['left_out'])}: no price or no token counts)" if cost["left_out"] else ""
        unmetered = sum(used.get("unmetered", 0) for used in run.header["usage"].values())
        broken = f", and whatever was billed for {count(unmetered, 'failed call')} without counts" if unmetered else ""
        yield f"cost: ${cost['total']:,.4f}{spent}{left_out}{broken}"
