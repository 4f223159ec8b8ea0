"""pytz and dateutil, whose zones and offsets pandas' files hold."""

import datetime
import sys
from typing import Any

from farpickle._load.gates import CALL, NEW
from farpickle._trust.entries import PLAIN, USUAL, Entry, called, require, table


def _zone(gate: Any, name: Any, *period: Any) -> Any:
    """pytz would add a period that it does not know to the zone, which the whole process shares."""
    pytz: Any = sys.modules["pytz"]
    require(type(name) is str and [*map(type, period)] == [int, int, str], "is no zone")
    offset, saving = (datetime.timedelta(seconds=seconds) for seconds in period[:2])
    known = getattr(pytz.timezone(name), "_tzinfos", {})
    fitting = [key for key in known if key[:2] == (offset, saving)]
    require(fitting, "has an offset that this version of its zone does not know")
    return known.get((offset, saving, period[2]), known[fitting[0]])


NAMES = table(
    {
        "pytz": {"_p": called("s", _zone), "_UTC": called("-"), "FixedOffset": called("i")},
        "dateutil.relativedelta": {"relativedelta": PLAIN},
        "dateutil._common": {"weekday": PLAIN},
        "dateutil.tz.tz": {
            "_ttinfo tzlocal tzoffset tzutc": Entry(NEW, state=USUAL),
            # With a text as its first argument, it would open that file.
            "tzfile": Entry(CALL | NEW, b"ns|nn", state=USUAL),
        },
    }
)
