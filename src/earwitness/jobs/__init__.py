"""Workers: the job engine that runs tasks, and the processes that it runs in."""
