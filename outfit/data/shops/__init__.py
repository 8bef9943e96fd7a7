"""Shop systems' exports. Each is mapped to `Product`s, which become the plain rows that any feed has."""
