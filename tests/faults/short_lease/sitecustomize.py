"""Python runs this as each gateway of the fault test starts. It shortens the timers of delivery.

Faults come about a second apart. With the real lease of six seconds nobody would hold it for most of a run,
and no pause of a gateway would outlast it.
"""

from feedback_core.delivery import lease, reader

lease.LEASE_SECONDS = 0.4
reader.FIRST_PAUSE_SECONDS = 0.01
reader.MAX_PAUSE_SECONDS = 0.25
