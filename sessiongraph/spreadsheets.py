"""Text that a spreadsheet would run."""

# Ids such as -42 and @name are common and harmless. It takes a call or a reference to do harm.
FORMULA = r"^\s*(=|[-+@].*[(|!])"
