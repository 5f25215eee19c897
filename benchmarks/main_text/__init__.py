"""How well and how cheaply the main text is chosen, and the training of the scorer."""
