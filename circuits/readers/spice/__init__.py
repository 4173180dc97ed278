"""A user's SPICE file, in the ngspice, LTspice or PSpice dialect, as one flat `Part`.

No line of the file is passed on. Each is parsed, and the part is printed anew from numbers, known
keywords and names made here, so a file can neither run a command nor touch the rest of a deck.

    lines → library → scope (syntax, operators, functions) → elements (sources, models) → builder → states → wrappers
"""
