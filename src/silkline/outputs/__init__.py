"""Places that items go to. Each follows the store's item log."""
