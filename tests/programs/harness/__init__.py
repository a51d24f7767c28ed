"""Compiles small programs, records them and reads their reports."""
