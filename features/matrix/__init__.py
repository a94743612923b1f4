"""Operations on matrices, and on values by row, that features and models share."""
