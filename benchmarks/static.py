"""Whether a static embedder adds to `lexical`: `python -m benchmarks.static MODEL [SET...]`."""

import sys

from benchmarks.common import judged, report, with_interval
from benchmarks.quality import UNTUNED, by_query


def main(model: str, *sets: str) -> None:
    settings = "embed.enabled=true", f"embed.model={model}", "synthetic.passages=0", UNTUNED
    for name in sets or ("cranfield", "scifact", "covid-qa"):
        bench = judged(f"{name}-static", name, "lexical", *settings, cache=None)
        lexical, dense, hybrid = (by_query(bench, name, s) for s in ("lexical", "dense", "hybrid"))
        means = (
            f"lexical {lexical.mean():.3f}, dense {dense.mean():.3f}, hybrid {hybrid.mean():.3f}"
        )
        report(f"{name}: {means}", f"gain {with_interval(hybrid - lexical)}")
        ((rate,),) = bench.sql("SELECT computed / seconds FROM stage_totals WHERE stage = 'embed'")
        report("  passages a second, with loading the model", f"{rate:,.0f}")


if __name__ == "__main__":
    main(*sys.argv[1:] or sys.exit(__doc__))
