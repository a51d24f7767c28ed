"""Measures calltime beside empty hooks, the floor, uftrace and XRay."""
