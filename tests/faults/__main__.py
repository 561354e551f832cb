"""The long fault run. It prints its figures, and exits 1 if the history is not sound."""

import argparse
import asyncio
import logging
import sys
import time
from collections import Counter

from tests.faults.checker import check
from tests.faults.history import is_kept_id
from tests.faults.run import run_with_faults
from tests.faults.webhook_rules import FINAL_STATUSES, owed_alerts, value_in


def figures(run):
    history = run.history
    outcomes = Counter(write.outcome for write in history.writes)
    subscribers = [feed for feed in history.feeds if feed.name.startswith("subscriber")]
    chats = history.chats
    ratings = [row for row in history.exported if row.session in chats]
    delivered = [value_in(each) for each in history.deliveries if each.status in FINAL_STATUSES]
    over_http, steps = run.tallies("http"), run.tallies("sync")
    return {
        "faults": run.faults.total(),
        **{f"  {name.replace('_', ' ')}": count for name, count in sorted(run.faults.items())},
        "operations": sum(map(len, [history.writes, history.reads, history.syncs, history.transcripts])),
        "  writes acknowledged": outcomes["ok"],
        "  writes refused as conflicts": outcomes["conflict"],
        "  writes with an unknown outcome": outcomes["unknown"],
        "  lists": len(history.reads),
        "  syncs acknowledged": steps.total(),
        **{f"    {step}": count for step, count in sorted(steps.items())},
        "  syncs with an unknown outcome": sum(not sync.counts for sync in history.syncs),
        "  conversations read": len(history.transcripts),
        "steps of backends with no ids": run.tallies("window").total() - run.tally["window", "recorded"],
        **{f"  {step}": count for step, count in sorted(run.tallies("window").items())},
        "calls answered over HTTP": over_http.total(),
        **{f"  {method}": count for method, count in sorted(over_http.items())},
        "ratings of synced answers": len(ratings),
        "  kept through a rewrite": sum(is_kept_id(row.message) for row in ratings),
        "changes in the log": len(history.log),
        "events delivered": sum(len(feed.changes) for feed in subscribers),
        "subscriptions by cursor": run.tally["subscriptions"],
        "webhook requests": len(history.deliveries),
        "  failed by the receiver": len(history.deliveries) - len(delivered),
        "  repeats of a delivered alert": len(delivered) - len(set(delivered)),
        "alerts delivered": len(set(delivered)),
        "  owed, as their items lasted": len(set(owed_alerts(history.log)).intersection(delivered)),
    }


def main():
    parser = argparse.ArgumentParser(
        "scripts/faults", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("store", choices=["sqlite", "postgres"])
    parser.add_argument("--faults", type=int, default=200, help="how many to cause")
    parser.add_argument("--operations", type=int, default=100_000, help="the least number of answered calls")
    parser.add_argument("--seed", type=int, default=1, help="of the faults and the clients' choices")
    options = vars(parser.parse_args())
    if min(options["faults"], options["operations"]) < 1:
        parser.error("--faults and --operations must be 1 or more")

    logging.basicConfig(level=logging.INFO, format="%(message)s")
    for name in ("httpx", "feedback_gateway.recorder"):  # They would log each request and each outage.
        logging.getLogger(name).setLevel(logging.ERROR)
    started = time.monotonic()
    run = asyncio.run(run_with_faults(options.pop("store"), **options))
    violations = check(run.history)
    totals = {"seconds": round(time.monotonic() - started), "violations": len(violations)}
    for name, count in (figures(run) | totals).items():
        print(f"{name:<34}{count:>10,}")
    for kind, detail in violations[:20]:
        print(f"{kind}: {detail}")
    sys.exit(bool(violations))


if __name__ == "__main__":
    main()
