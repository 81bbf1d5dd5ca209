"""Test clients wait for what an app does after its reply. A real caller never hears of a crash there."""
