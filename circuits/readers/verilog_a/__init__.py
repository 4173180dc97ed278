"""A user's Verilog-A file, in the analog subset that device models use, as a `Part`.

No line of the file is passed on. Its statements are run on expressions in place of numbers, which gives one time step
of the model as formulas. What those carry from one step to the next is then turned into states with rates.

    tokens → source (grammar) → module → execution (operators, system, ranges) → model
    → memory (the states in kept variables), nodes (those on nodes), stops (their limits) → device
"""
