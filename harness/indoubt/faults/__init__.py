"""Defines each fault as one object, in one file for each family, and strikes points with them."""
