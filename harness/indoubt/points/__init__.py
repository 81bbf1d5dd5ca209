"""Describes each kind of point: what happens there with no fault, and what a fault can change about it."""
