"""ScreenSpot-Pro: finding a control on a screen."""
