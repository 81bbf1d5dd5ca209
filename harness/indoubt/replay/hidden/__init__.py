"""Tells a regression from a difference that redaction made.

Code that looks for `"zapier"` among some tags finds a pseudonym, and takes another path although it is unchanged. So
when a replay differs, an `inquiry` runs it again. `rewriting` shows each operation of the user's code to a `trial`,
`questions` knows those whose result hangs on a replaced value, and each trial answers some of them another way. A
difference is real only if no answers take it away.
"""
