"""One run: propose, execute and judge, within a budget and the human's gates."""
