"""Measures calltime beside empty hooks, the floor and uftrace."""
