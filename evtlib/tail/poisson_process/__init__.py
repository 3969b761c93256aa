"""The Poisson process likelihood that GP and rGEV share."""
