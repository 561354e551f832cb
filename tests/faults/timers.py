"""The command with short timers.

Faults come about a second apart. With the real lease of six seconds nobody would hold it for most of a run,
and no pause of a gateway would outlast it.
"""

from feedback_core.delivery import lease, reader
from feedback_gateway.cli import main


def main_with_short_timers():
    lease.LEASE_SECONDS = 0.4
    reader.FIRST_PAUSE_SECONDS = 0.01
    reader.MAX_PAUSE_SECONDS = 0.25
    main()
