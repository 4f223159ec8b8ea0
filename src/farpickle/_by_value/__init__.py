"""The sending half of code by value, as far as it depends on the version of Python. The rest is in C."""
