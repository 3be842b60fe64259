"""The Python API: one method for each command, and one module for each group that `--help` lists.

The methods are also the definition of the command line (see `options.py`). A method checks its
arguments, and only then imports the command's module, so that a short command loads no git library.
For the same reason a result type is written as `"patchq.Done"`, which is loaded only when asked for.
"""
