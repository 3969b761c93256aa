"""The chapters that reports are composed of."""
