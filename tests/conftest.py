import os
import signal

from hypothesis import HealthCheck, settings

COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("seeded", derandomize=True, max_examples=100, **COMMON)
settings.register_profile("brief", derandomize=True, max_examples=30, **COMMON)
settings.register_profile("thorough", max_examples=3000, **COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))

# Windows and macOS always have a screen, on which pyplot would open windows.
os.environ["MPLBACKEND"] = "Agg"

# A shell ignores Ctrl-C for a job in the background, and the commands that tests start would too.
signal.signal(signal.SIGINT, signal.default_int_handler)
