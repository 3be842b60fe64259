"""The command line: arguments in, one operation called, its result rendered."""
