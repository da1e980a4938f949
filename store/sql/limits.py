"""What one query may use. Sizes are in bytes."""

SECONDS, MOST_SECONDS = 30.0, 3600.0
ROWS = 100_000
MEMORY = 1_000_000_000
LARGEST_PAGE = 8_000_000
LARGEST_RESULT = 200_000_000

OUT_OF_MEMORY = f"The query needs more than its {MEMORY // 10**9} GB of memory. Filter earlier, or aggregate."
