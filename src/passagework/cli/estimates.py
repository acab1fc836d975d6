"""Showing what `build --dry-run` found."""

from tqdm import tqdm

from passagework.terminal import table
from passagework.workflows.dry_run import Preview


def format_estimates(preview: Preview) -> str:
    estimates = preview.estimates
    rows = [(e.stage, e.work, _time(e.seconds), _size(e.size), e.basis) for e in estimates]
    seconds, size = sum(e.seconds or 0 for e in estimates), sum(e.size for e in estimates)
    about = "about" if all(e.seconds is not None for e in estimates) else "at least"
    return (
        f"{table([('stage', 'to do', 'time', 'disk', ''), *rows])}\n\n"
        f"A build would take {about} {_time(seconds) or '1 s'}, and add up to {_size(size)}. "
        "Nothing was published."
    )


def _time(seconds: float | None) -> str:
    if not seconds:
        return ""
    for length, unit in ((86_400, "days"), (3600, "hours"), (60, "min")):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{max(1, seconds):.0f} s"


def _size(size: float) -> str:
    return str(tqdm.format_sizeof(size, "B")) if size else ""
