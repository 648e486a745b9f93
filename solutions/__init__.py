"""The reference package: regression formulas, simulators and one module per assignment."""
