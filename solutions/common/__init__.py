"""What the lessons share. An edit here reaches every lesson that uses it.

The catalogue of quantities and slips is in library, line, variation, slope and prediction.
"""
