"""What every part needs: errors, seeds, ragged arrays, atomic files and compilation."""
