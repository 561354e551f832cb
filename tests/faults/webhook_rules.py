"""The checker's rules for webhooks.

An item is posted as it is when its turn comes. So one that was replaced after the delay may be sent or not,
and only those that last to the end are owed. Any alert may be repeated.
"""

import base64
import hmac
import itertools
import json
import math

from tests.faults.history import (
    REVIEWS,
    SHARED,
    WEBHOOK_DELAY,
    WEBHOOK_KEY,
    Change,
    Value,
    Violation,
    rating_of,
)

FINAL_STATUSES = {*range(200, 300), 400, 413, 422}  # After any other, the alert must come again.
_SIGNATURE_SECONDS = 300  # Standard Webhooks' libraries refuse an older one.
_ROUNDING_SECONDS = 0.002  # Gateways count in whole milliseconds.


def check_webhooks(history):
    alerts = [(delivery, _alert_of(delivery)) for delivery in history.deliveries]
    yield from _bad_signatures(history.deliveries)
    yield from _unstable_ids(alerts)
    yield from _undue_alerts(alerts, history.log)
    yield from _early_alerts(alerts, history.writes)
    yield from _missed_alerts(alerts, history.log)


def owed_alerts(log):
    """The thumbs-down that the store holds in the end, in the order in which they were given."""
    lasting = set({(change.session, change.track, change.message): change.value for change in log}.values())
    return list(
        dict.fromkeys(change.value for change in log if _is_complaint(change) and change.value in lasting)
    )


def value_in(delivery):
    return _alert_of(delivery).value


def _is_complaint(change):
    return change.value and change.track != REVIEWS and rating_of(change.value.note) == "negative"


def _alert_of(delivery):
    row = json.loads(delivery.body)["data"]
    item = row["item"]
    value = Value(item["version"], item["note"])
    return Change(row["sessionId"], None, item["messageId"], value, item.get("rater", SHARED))


def _bad_signatures(deliveries):
    for delivery in deliveries:
        id, time, signatures = (
            delivery.headers.get(f"webhook-{name}", "") for name in ("id", "timestamp", "signature")
        )
        digest = hmac.digest(WEBHOOK_KEY, f"{id}.{time}.".encode() + delivery.body, "sha256")
        is_fresh = time.isdecimal() and abs(int(time) - delivery.unix_time) <= _SIGNATURE_SECONDS
        if not (id and is_fresh and f"v1,{base64.b64encode(digest).decode()}" in signatures.split()):
            yield Violation("bad signature", f"{delivery}")


def _unstable_ids(alerts):
    """A receiver drops repeats by their id, so two alerts under one id would lose the second."""
    ids, values = {}, {}
    for delivery, alert in alerts:
        id = delivery.headers.get("webhook-id")
        if (first := ids.setdefault(alert.value, id)) != id:
            yield Violation("unstable id", f"{alert} came as {first} and as {id}")
        if (first := values.setdefault(id, alert.value)) != alert.value:
            yield Violation("shared id", f"{id} stood for {first} and for {alert.value}")


def _undue_alerts(alerts, log):
    complaints = {change._replace(seq=None) for change in log if _is_complaint(change)}
    for _, alert in alerts:
        if alert not in complaints:
            yield Violation("undue alert", f"{alert} is no thumbs-down of the log")


def _early_alerts(alerts, writes):
    """An item is no older than its first try, and is gone once a write on its version is acknowledged."""
    first_tried, gone = {}, {}
    for write in writes:
        first_tried[write.note] = min(write.start, first_tried.get(write.note, math.inf))
        if write.outcome == "ok":
            gone[write.if_version] = min(write.end, gone.get(write.if_version, math.inf))
    for delivery, alert in alerts:
        due = first_tried.get(alert.value.note, -math.inf) + WEBHOOK_DELAY - _ROUNDING_SECONDS
        if delivery.time < due:
            yield Violation("early alert", f"{alert} came {due - delivery.time:.3f} s before it was due")
        elif gone.get(alert.value.version, math.inf) < due:
            yield Violation("retracted alert", f"{alert} was replaced or deleted within the delay")


def _missed_alerts(alerts, log):
    arrivals = {}
    for delivery, alert in alerts:
        if delivery.status in FINAL_STATUSES:
            arrivals.setdefault(alert.value, delivery.time)
    owed = owed_alerts(log)
    for value in owed:
        if value not in arrivals:
            yield Violation("missed alert", f"{value} was not delivered")
    for earlier, later in itertools.pairwise(value for value in owed if value in arrivals):
        if arrivals[later] < arrivals[earlier]:
            yield Violation("reordered alert", f"{later} came before {earlier}")
