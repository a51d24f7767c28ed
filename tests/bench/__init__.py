"""Measures calltime beside ordinary builds, perf, empty hooks, the floor, uftrace and XRay."""
