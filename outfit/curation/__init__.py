"""From the merchandiser's desk to the product page: deciding, the review queue, and the looks that a page shows."""
