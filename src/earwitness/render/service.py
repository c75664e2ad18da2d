"""What each kind of task is called."""

from earwitness.core.task import Kind

KINDS: dict[Kind, str] = {
    "delivery": "Read a request",
    "recording": "Add a recording",
    "score": "Score text",
    "listen": "Listen and score",
    "judge": "Ask the judges",
    "alert": "Send an alert",
    "watch": "Look for alerts",
    "pull": "Pull",
    "chore": "Upkeep",
    "run": "Run a plan",
    "trials": "Do a run's trials",
}
