"""The Python API: a method for each command, in one file for each group of commands.

A method checks its arguments, and only then imports the operation that it calls, so that a short
command loads no git library. The command line is a client like any other.
"""
