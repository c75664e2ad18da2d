"""A platform's own record of a call that we placed. It has what the socket did not tell."""

import time
from typing import Any

from earwitness.core.agent import AgentSettings
from earwitness.core.errors import EarwitnessError
from earwitness.importers.apis import APIS, Listed
from earwitness.net.web import RefusedError
from earwitness.simulation.records import OWN_WORD
from earwitness.simulation.transports.hosted import api_of

WAITS_S = (0.5, 1, 1, 2, 2, 4, 5, 5, 10, 10, 20)
_TAKEN = "tool_calls", "tools_logged", "reported_latencies", "cost_usd", "prompt", "tools"


def platforms_record(agent: AgentSettings, id_: str) -> tuple[dict[str, Any], str]:
    """Fields for our record, and how its platform says that it ended, or why there are none."""
    if (web := api_of(agent)) is None:
        return {}, "not fetched: there is no key"
    with web:
        for wait_s in (*WAITS_S, 0):
            try:
                found, _ = APIS[str(agent.protocol)](web).call(Listed(id_, None))
            except (EarwitnessError, ValueError) as error:
                if not (isinstance(error, RefusedError) and error.status == 404):
                    return {}, f"not fetched: {error}"
            else:
                if not found.ongoing:
                    record = found.record
                    fields = {name: each for name in _TAKEN if (each := getattr(record, name))}
                    if record.supplied:  # its source would name a blind arm
                        fields["supplied"] = record.supplied.model_copy(update={"source": OWN_WORD})
                    elif not record.tool_calls:  # its owner may have it keep nothing
                        fields.pop("tools_logged", None)
                    return fields, record.ended_reason or "ended"
            time.sleep(wait_s)
    return {}, f"not fetched: it was not ready within {sum(WAITS_S):.0f} s"
