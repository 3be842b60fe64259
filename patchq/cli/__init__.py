"""The command line. It is built from the methods of the API, calls one of them, and prints the result."""
